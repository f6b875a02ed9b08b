#include "daemon/worker/compile/target.h"

#include "passes/ir/identity.h"
#include "proto/failure.h"
#include "support/llvm_release.h"
#include "support/target/target.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/CodeGen/TargetSubtargetInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>

using namespace llvm;

namespace looptune {
namespace {

cl::Option *allowedOption(StringRef word) {
  const StringRef name = word.ltrim('-').split('=').first;
  return is_contained(release::harmlessOptions, name) || is_contained(hostTarget.backEndOptions, name)
             ? cl::getRegisteredOptions().lookup(name)
             : nullptr;
}

PipelineOptions translate(const v1::CompileOptions &options) {
  using Options = v1::CompileOptions;
  PipelineOptions out{.cpu = options.cpu(),
                      .features = absl::StrJoin(options.features(), ","),
                      .vectorizeLoops = !options.no_loop_vectorize(),
                      .vectorizeSlp = !options.no_slp_vectorize(),
                      .unroll = !options.no_unroll(),
                      .interchange = options.loop_interchange(),
                      .vectorLibrary = options.vector_library(),
                      .fuseAcrossStatements = options.fuse_across_statements(),
                      .loopAlignment = options.loop_alignment()};
  if (options.level() == Options::O1)
    out.speed = 1;
  else if (is_contained({Options::O2, Options::OS, Options::OZ}, options.level()))
    out.speed = 2;
  if (options.level() == Options::OS || options.level() == Options::OZ)
    out.size = options.level() == Options::OS ? 1 : 2;
  if (out.cpu.empty()) {
    out.cpu = sys::getHostCPUName();
    for (const auto &[name, present] : sys::getHostCPUFeatures())
      absl::StrAppend(&out.features, out.features.empty() ? "" : ",", present ? "+" : "-", name.str());
  }
  return out;
}

std::vector<std::string> lackingOf(const MCSubtargetInfo &wanted) {
  const StringMap<bool> host = sys::getHostCPUFeatures();
  std::vector<std::string> lacking;
  for (const SubtargetFeatureKV &feature : wanted.getEnabledProcessorFeatures())
    if (const auto found = host.find(feature.Key);
        found != host.end() && !found->second && compilerMayUse(feature.Key))
      lacking.emplace_back(feature.Key);
  return lacking;
}

} // namespace

v1::Machine thisMachine(const std::string &cpuModel) {
  v1::Machine machine;
  machine.set_cpu(sys::getHostCPUName().str());
  machine.set_cpu_model(cpuModel);
  machine.set_llvm_version(llvmVersion());
  Expected<Pipeline> named = Pipeline::create(Triple(sys::getProcessTriple()), {.cpu = machine.cpu()});
  if (!named)
    throw Failure(v1::Error::UNSUPPORTED_TARGET, toString(named.takeError()));
  for (const std::string &feature : lackingOf(*named->machine().getMCSubtargetInfo()))
    machine.add_missing_features(feature);
  return machine;
}

Pipeline makePipeline(Module &module, const v1::CompileOptions &options) {
  if (options.level() == v1::CompileOptions::O0)
    throw Failure(v1::Error::BAD_REQUEST,
                  "the flags do not optimise (-O0), and then hints do nothing; add -O2 or -O3");
  if (options.loop_alignment() != 0 && !isPowerOf2_32(options.loop_alignment()))
    throw Failure(v1::Error::BAD_REQUEST, "the loop alignment is not a power of two");
  const Triple host(sys::getProcessTriple());
  if (module.getTargetTriple().empty())
    module.setTargetTriple(host);
  const Triple &triple = module.getTargetTriple();
  if (triple.getArch() != host.getArch() || !triple.isOSBinFormatELF())
    throw Failure(v1::Error::UNSUPPORTED_TARGET,
                  absl::StrCat("the code is for ", triple.str(), ", and this machine runs ", host.str()));

  Expected<Pipeline> pipeline = Pipeline::create(triple, translate(options));
  if (!pipeline)
    throw Failure(v1::Error::UNSUPPORTED_TARGET, toString(pipeline.takeError()));
  if (!options.cpu().empty() && !pipeline->machine().getMCSubtargetInfo()->isCPUStringValid(options.cpu()))
    throw Failure(v1::Error::UNSUPPORTED_TARGET, "LLVM knows no CPU named '" + options.cpu() + "'");
  if (module.getDataLayoutStr().empty())
    module.setDataLayout(pipeline->machine().createDataLayout());
  for (Function &function : module)
    if (!options.tune_cpu().empty() && !function.isDeclaration() && !function.hasFnAttribute("target-cpu") &&
        !function.hasFnAttribute("tune-cpu"))
      function.addFnAttr("tune-cpu", options.tune_cpu());
  return std::move(*pipeline);
}

bool setLlvmOption(const std::string &word) {
  cl::Option *option = allowedOption(word);
  if (!option)
    return false;
  option->reset();
  return !option->addOccurrence(0, option->ArgStr, StringRef(word).split('=').second);
}

void resetLlvmOption(const std::string &word) {
  if (cl::Option *option = allowedOption(word))
    option->reset();
}

bool unrollAndJamEnabled() {
  return *static_cast<cl::opt<bool> *>(allowedOption(release::jamOption));
}

bool machineHas(std::string_view features) {
  static const StringMap<bool> host = sys::getHostCPUFeatures();
  return all_of(split(features, ','), [](StringRef feature) { return host.lookup(feature.drop_front()); });
}

void requireRunnable(const Function &function, const Pipeline &pipeline) {
  const TargetSubtargetInfo &wanted = *pipeline.machine().getSubtargetImpl(function);
  const std::vector<std::string> lacking = lackingOf(wanted);
  if (!lacking.empty())
    throw Failure(v1::Error::UNSUPPORTED_TARGET,
                  absl::StrCat("this machine (", sys::getHostCPUName().str(), ") cannot run code for ",
                               wanted.getCPU().str(), ": it lacks ", absl::StrJoin(lacking, ", "),
                               "; tune on such a machine, or with -march=native"));
}

} // namespace looptune
