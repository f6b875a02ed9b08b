#include "passes/transform/region/canonical.h"

#include "passes/exactness/forwarding_fault.h"
#include "passes/transform/region/indices.h"

#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/DCE.h>
#include <llvm/Transforms/Scalar/LoopLoadElimination.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

using namespace llvm;

namespace looptune {

void simplify(Function &function, FunctionAnalysisManager &analyses) {
  analyses.invalidate(function, PreservedAnalyses::none());
  PassBuilder()
      .buildFunctionSimplificationPipeline(OptimizationLevel::O3, ThinOrFullLTOPhase::None)
      .run(function, analyses);
}

void canonicalise(Function &function, FunctionAnalysisManager &analyses) {
  analyses.invalidate(function, PreservedAnalyses::none());
  FunctionPassManager passes;
  passes.addPass(LoopSimplifyPass());
  passes.addPass(LCSSAPass());
  passes.run(function, analyses);
}

void prepareNests(Function &function, FunctionAnalysisManager &analyses) {
  canonicalise(function, analyses);
  restoreIndices(function, analyses);
  canonicalise(function, analyses);
}

void forwardStores(Function &function, FunctionAnalysisManager &analyses) {
  if (any_of(analyses.getResult<LoopAnalysis>(function),
             [](const Loop *nest) { return meetsForwardingFault(*nest); }))
    return;
  // The attribute keeps the pass from making versions of a loop.
  const AttributeList attributes = function.getAttributes();
  function.addFnAttr(Attribute::OptimizeForSize);
  LoopLoadEliminationPass().run(function, analyses);
  function.setAttributes(attributes);
  // It leaves the loads that it has replaced.
  DCEPass().run(function, analyses);
  canonicalise(function, analyses);
}

} // namespace looptune
