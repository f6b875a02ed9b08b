#include "daemon/worker/compile/submission.h"

#include "daemon/worker/compile/target.h"
#include "passes/calls/section_copy.h"
#include "passes/extract/kernel.h"
#include "passes/extract/replay.h"
#include "passes/extract/shorten.h"
#include "passes/ir/remarks.h"
#include "passes/ir/rust.h"
#include "passes/julia/loopinfo.h"
#include "passes/julia/nest.h"
#include "passes/source/source_names.h"
#include "proto/failure.h"
#include "support/limits.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/SourceMgr.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

/// LLVM reads older IR, but may silently misread newer IR.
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

/// The time that LLVM's loop passes take grows much faster than the nesting depth.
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

/// Asked for dead code too, rustc exports the instantiations and closures that a build keeps to itself.
void keepRustHelpersInternal(Module &module) {
  for (Function &function : module)
    if (const DISubprogram *source = function.getSubprogram();
        source && !function.isDeclaration() && (isOfRustLibrary(*source) || isRustClosure(function)))
      function.setLinkage(GlobalValue::InternalLinkage);
}

std::unique_ptr<Module> parseModule(const std::string &bytes, LLVMContext &context) {
  refuseNewer(bytes);
  // Without a diagnostic handler, LLVM would end the process on an error.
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
  // Variants share data by name, so every global needs one.
  for (GlobalValue &global : module->global_values())
    if (!global.hasName())
      global.setName("unnamed");
  if (isJuliaNest(*module) || module->getFunction("julia.loopinfo_marker") ||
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
    nests.push_back(parseModule(nest.module(), context));
    if (Module &module = *nests.back(); isJuliaNest(module)) {
      const Remarks quiet(context);
      require(liftJuliaNest(module, makePipeline(module, kernel.options())));
    }
    require(nest.shortened() ? shortenLifted(*nests.back()) : Error::success());
  }
  const Remarks quiet(context);
  Expected<std::unique_ptr<Module>> joined = joinNests(std::move(nests));
  require(joined.takeError());
  return std::move(*joined);
}

} // namespace

std::unique_ptr<Submission> Submission::parse(const v1::Kernel &kernel) {
  std::unique_ptr<Submission> made(new Submission(kernel));
  made->module_ =
      made->isLifted() ? parseNests(kernel, made->context_) : parseModule(kernel.module(), made->context_);
  if (!made->isLifted()) {
    keepRustHelpersInternal(*made->module_);
    wrapSectionCopies(*made->module_);
  }
  made->pipeline_ = std::make_unique<Pipeline>(makePipeline(*made->module_, kernel.options()));
  made->catalog_ = std::make_unique<LoopCatalog>(*made->module_);
  made->kernel_.clear_module();
  if (made->isLifted())
    made->kernel_.add_functions(replayerSymbol);
  for (const std::string &word : kernel.options().llvm_options())
    if (!setLlvmOption(word))
      made->notes_.push_back("-mllvm " + word +
                             " is not modelled, so the code timed may differ from your build's");
  return made;
}

std::vector<ReachedLoop> Submission::loopsOf(const Function &entry) const {
  std::vector<ReachedLoop> loops;
  std::set<LoopKey> seen;
  for (const GlobalValue *global : reachableFrom(entry))
    if (const auto *function = dyn_cast<Function>(global))
      for (const LoopSite &site : catalog_->sitesIn(*function))
        if (seen.insert(site.key).second)
          loops.push_back({&site, function});
  return loops;
}

std::map<LoopKey, unsigned> idsByKey(const std::vector<ReachedLoop> &loops) {
  std::map<LoopKey, unsigned> ids;
  for (const auto &[id, loop] : enumerate(loops))
    ids[loop.site->key] = id;
  return ids;
}

std::string asText(StringRef bytes) {
  return json::isUTF8(bytes) ? bytes.str() : json::fixUTF8(bytes);
}

} // namespace looptune
