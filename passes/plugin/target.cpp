#include "passes/plugin/target.h"

#include "passes/ir/catalog.h"
#include "passes/ir/identity.h"
#include "support/llvm_release.h"
#include "support/target/target.h"

#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Support/CommandLine.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

/// LLVM does not keep the vector library's name, so the name of its vector `expf` identifies it.
std::string vectorLibraryOf(const TargetLibraryInfo &library) {
  const StringRef wide = library.getVectorizedFunction("expf", ElementCount::getFixed(4));
  if (wide.empty())
    return "";
  return " -fveclib=" + std::string(wide.starts_with("_ZGV") ? "libmvec" : wide);
}

/// The -mllvm options that affect loops. Options that only print, and looptune's own, are left out.
std::string llvmOptions() {
  std::set<StringRef> given;
  for (const auto &[name, option] : cl::getRegisteredOptions())
    if (option->getNumOccurrences() > 0 && !name.starts_with("looptune-") && name != release::jamOption &&
        any_of(std::initializer_list<StringRef>{"vectoriz", "force-", "unroll", "interleav", "predicat",
                                                "slp-", "inline", "polly", "loop"},
               [&](StringRef word) { return name.contains(word); }))
      given.insert(name);
  std::string text;
  for (const StringRef name : given)
    text += " -mllvm -" + name.str();
  return text;
}

/// The options that clang turns into function attributes. The rest show in the loop's own code.
std::string optionsOf(const Function &function) {
  const auto attribute = [&](StringRef name) { return function.getFnAttribute(name).getValueAsString(); };
  std::string text;
  if (function.getDenormalMode(APFloat::IEEEsingle()) != DenormalMode::getIEEE())
    text += " -fdenormal-fp-math=" + function.getDenormalMode(APFloat::IEEEsingle()).str();
  if (const StringRef estimates = attribute("reciprocal-estimates"); !estimates.empty())
    text += " -mrecip=" + estimates.str();
  text += function.hasFnAttribute("no-builtins") ? " -fno-builtin" : "";
  text += function.hasFnAttribute(Attribute::NoImplicitFloat) ? " -mno-implicit-float" : "";
  for (const auto &[feature, flag] : hostTarget.features.preferences)
    text += attribute("target-features").contains(feature) ? std::string(" ") + flag : "";
  const std::initializer_list<std::pair<bool, const char *>> switches{
      {function.hasFnAttribute(Attribute::SpeculativeLoadHardening), " -mspeculative-load-hardening"},
      {function.hasFnAttribute(Attribute::SanitizeAddress), " -fsanitize=address"},
      {function.hasFnAttribute(Attribute::SanitizeMemory), " -fsanitize=memory"},
      {function.hasFnAttribute(Attribute::SanitizeThread), " -fsanitize=thread"}};
  for (const auto &[set, flag] : switches)
    text += set ? flag : "";
  return text;
}

} // namespace

BuildTarget::BuildTarget(Module &module, FunctionAnalysisManager &analyses, std::string level,
                         StringRef pipeline, const std::string &replaced)
    : level_(std::move(level)), handOver_(replaced.empty() ? "" : std::string(insteadOf) + replaced),
      options_(llvmOptions()) {
  if (const auto any = find_if_not(module, std::mem_fn(&Function::isDeclaration)); any != module.end())
    options_ += vectorLibraryOf(analyses.getResult<TargetLibraryAnalysis>(*any));
  // Lower levels do not vectorise anyway.
  if (pipeline.empty() || !is_contained({"O2", "O3", "Os"}, level_))
    return;
  if (!pipeline.contains(release::pass::vectorizesUnasked))
    options_ += " -fno-vectorize";
  if (!pipeline.contains(release::pass::slpVectorizer) && !isFortran(module))
    options_ += " -fno-slp-vectorize";
}

std::string BuildTarget::of(const Function &function) const {
  constexpr std::size_t featureDigits = 6;
  const auto attribute = [&](StringRef name) { return function.getFnAttribute(name).getValueAsString(); };
  std::vector<StringRef> features;
  for (StringRef feature : split(attribute("target-features"), ','))
    if (feature.consume_front("+") && compilerMayUse(feature))
      features.push_back(feature);
  sort(features);
  const StringRef cpu = attribute("target-cpu");
  const StringRef tune = attribute("tune-cpu");
  const Triple &triple = function.getParent()->getTargetTriple();
  return join_items(
             " ", triple.getArchName(), cpu.empty() ? "generic" : cpu,
             "-" + level_ + (tune.empty() || tune == cpu ? "" : " -mtune=" + tune.str()),
             digest(join(features, ",") + attribute("prefer-vector-width").str()).substr(0, featureDigits)) +
         handOver_ + optionsOf(function) + options_;
}

} // namespace looptune
