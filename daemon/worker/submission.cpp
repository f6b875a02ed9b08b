#include "daemon/worker/submission.h"

#include "daemon/worker/target.h"
#include "passes/extract.h"
#include "passes/julia/loopinfo.h"
#include "passes/julia/method.h"
#include "passes/lift/replay.h"
#include "passes/model/source_names.h"
#include "passes/remarks.h"
#include "proto/failure.h"
#include "proto/limits.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/SourceMgr.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

/// LLVM reads older IR, but may misread newer without a word.
void refuseNewer(const std::string &bytes) {
  std::string producer;
  if (const auto view = arrayRefFromStringRef(bytes); isBitcode(view.begin(), view.end()))
    producer = expectedToOptional(getBitcodeProducerString(MemoryBufferRef(bytes, ""))).value_or("");
  else if (const std::size_t at = bytes.rfind("lang version ");
           at != std::string::npos && StringRef(bytes).contains("!llvm.ident"))
    producer = bytes.substr(at, 20);
  StringRef version = StringRef(producer).drop_until(isDigit);
  if (unsigned major = 0; !version.consumeInteger(10, major) && major > LLVM_VERSION_MAJOR)
    throw Failure(v1::Error::BAD_REQUEST, "the IR is from LLVM " + std::to_string(major) +
                                              ", and looptune reads that of LLVM " +
                                              std::to_string(LLVM_VERSION_MAJOR) + " and older");
}

/// LLVM's loop passes take far longer than linear time in the depth.
void refuseDeepNests(Module &module) {
  for (Function &function : module) {
    if (function.size() <= deepestNest)
      continue;
    const LoopInfo loops{DominatorTree(function)};
    unsigned depth = 0;
    for (std::vector<Loop *> level = loops.getTopLevelLoops(); !level.empty(); ++depth)
      for (const Loop *loop : std::exchange(level, {}))
        append_range(level, *loop);
    if (depth > deepestNest)
      throw Failure(v1::Error::BAD_REQUEST, asText(sourceName(function.getName().str())) +
                                                " has loops nested " + std::to_string(depth) +
                                                " deep, and the limit is " + std::to_string(deepestNest));
  }
}

std::unique_ptr<Module> parse(const std::string &bytes, LLVMContext &context) {
  refuseNewer(bytes);
  // Without a handler of ours, an error would end the process.
  const Remarks quiet(context);
  SMDiagnostic problem;
  std::unique_ptr<Module> module = parseIR(MemoryBufferRef(bytes, ""), problem, context);
  if (!module) {
    const std::string line =
        problem.getLineNo() > 0 ? "line " + std::to_string(problem.getLineNo()) + ": " : "";
    throw Failure(v1::Error::BAD_REQUEST,
                  "the file is not valid LLVM IR or bitcode: " + line + asText(problem.getMessage()));
  }
  std::string faults;
  if (raw_string_ostream stream(faults); verifyModule(*module, &stream))
    throw Failure(v1::Error::BAD_REQUEST, "the IR is broken: " + asText(StringRef(faults).split('\n').first));
  refuseDeepNests(*module);
  // Data is shared between variants by name.
  for (GlobalValue &global : module->global_values())
    if (!global.hasName())
      global.setName("unnamed");
  if (isJuliaMethod(*module) || module->getFunction("julia.loopinfo_marker") ||
      StringRef(bytes).contains("!\"julia."))
    for_each(*module, lowerLoopinfo);
  return module;
}

std::unique_ptr<Module> parseNests(const v1::Kernel &kernel, LLVMContext &context) {
  const auto require = [](Error error) {
    if (error)
      throw Failure(v1::Error::BAD_REQUEST, toString(std::move(error)));
  };
  std::vector<std::unique_ptr<Module>> nests;
  for (const v1::LiftedNest &nest : kernel.nests()) {
    nests.push_back(parse(nest.module(), context));
    if (Module &module = *nests.back(); isJuliaMethod(module)) {
      require(liftJuliaMethod(module));
      const Remarks quiet(context);
      makePipeline(module, kernel.options()).runPasses(module, passesLikeJulia);
    }
    require(nest.shortened() ? shorten(*nests.back()) : Error::success());
  }
  const Remarks quiet(context);
  Expected<std::unique_ptr<Module>> joined = joinNests(std::move(nests));
  require(joined.takeError());
  return std::move(*joined);
}

} // namespace

Submission::Submission(const v1::Kernel &kernel)
    : kernel_(kernel), module_(isLifted() ? parseNests(kernel, context_) : parse(kernel.module(), context_)),
      pipeline_(makePipeline(*module_, kernel.options())), catalog_(*module_) {
  kernel_.clear_module();
  if (isLifted())
    kernel_.add_functions(replayerSymbol);
  for (const std::string &word : kernel.options().llvm_options())
    if (!setLlvmOption(word))
      notes_.push_back("-mllvm " + word + " is not modelled, so the code timed may differ from your build's");
}

std::vector<ReachedLoop> Submission::loopsOf(const Function &entry) const {
  std::vector<ReachedLoop> loops;
  std::set<LoopKey> seen;
  for (const GlobalValue *global : reachableFrom(entry))
    if (const auto *function = dyn_cast<Function>(global))
      for (const LoopSite &site : catalog_.sitesIn(*function))
        if (seen.insert(site.key).second)
          loops.push_back({&site, function});
  return loops;
}

std::string asText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

} // namespace looptune
