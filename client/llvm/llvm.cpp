#include "looptune/llvm.h"

#include "passes/ir/attach.h"
#include "passes/ir/passes.h"
#include "passes/ir/pipeline.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/guard/guards.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {

v1::Kernel kernelOf(const Module &module) {
  v1::Kernel kernel;
  raw_string_ostream stream(*kernel.mutable_module());
  WriteBitcodeToFile(module, stream);
  return kernel;
}

namespace {

Expected<unsigned> attach(Module &module, const v1::Answer &answer, bool withGuards) try {
  // Making a catalog changes the module, so the catalog is made of a copy.
  const std::unique_ptr<Module> copy = CloneModule(module);
  const LoopCatalog catalog(*copy);
  std::map<std::string, LoopKey> keys;
  for (const Function &function : *copy)
    for (const LoopSite &site : catalog.sitesIn(function))
      keys[site.name] = site.key;

  std::map<LoopKey, Hint> hints;
  for (const v1::FunctionReport &function : answer.functions())
    for (const v1::LoopReport &each :
         make_filter_range(function.loops(), withGuards ? isFasterInLock : isFaster)) {
      const v1::Verdict &verdict = withGuards ? lockVerdictOf(each) : each.verdict();
      const auto key = keys.find(each.loop().name());
      if (key == keys.end())
        return createStringError("the module has no loop " + each.loop().name());
      if (!verdict.pragma_conflict().empty())
        return createStringError("the hint for " + each.loop().name() +
                                 " would harm another copy of that loop: " + verdict.pragma_conflict());
      hints[key->second] = decode(verdict.annotation().hint());
    }

  for (auto [function, twin] : zip(module, *copy)) {
    if (function.isDeclaration())
      continue;
    const LoopInfo loops{DominatorTree(function)};
    for (const auto &[loop, site] : zip(loops.getLoopsInPreorder(), catalog.sitesIn(twin)))
      if (const auto hint = hints.find(site.key); hint != hints.end())
        attachHint(*loop, hint->second);
  }
  return hints.size();
} catch (const HintError &error) {
  return createStringError(error.what());
}

} // namespace

Expected<unsigned> attachWinners(Module &module, const v1::Answer &answer) {
  return attach(module, answer, false);
}

Expected<unsigned> attachGuardedWinners(Module &module, const v1::Answer &answer) {
  return attach(module, answer, true);
}

void addGuardPass(PassBuilder &builder) {
  enableJam();
  builder.registerOptimizerEarlyEPCallback([](ModulePassManager &passes, auto, auto) {
    passes.addPass(FunctionsPass([](Module &module, auto &analyses) { carryOutGuards(module, analyses); }));
  });
  builder.registerOptimizerLastEPCallback(
      [](ModulePassManager &passes, auto, auto) { passes.addPass(FunctionsPass(quietenCopies)); });
}

} // namespace looptune
