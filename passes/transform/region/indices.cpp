#include "passes/transform/region/indices.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace looptune {
namespace {

/// The one iteration of a loop in which the edge is taken. Empty if that is not known.
LoopToScevMapT iterationOf(const BasicBlock *from, const BasicBlock *to, ScalarEvolution &evolution) {
  if (from->getSingleSuccessor() && from->getSinglePredecessor())
    to = std::exchange(from, from->getSinglePredecessor());
  const auto *branch = dyn_cast<BranchInst>(from->getTerminator());
  auto *test = branch && branch->isConditional() ? dyn_cast<ICmpInst>(branch->getCondition()) : nullptr;
  // A narrower counter could come round to the same value again.
  if (!test || !test->isEquality() || !test->getOperand(0)->getType()->isIntegerTy(64) ||
      branch->getSuccessor(test->getPredicate() == ICmpInst::ICMP_EQ ? 1 : 0) == to)
    return LoopToScevMapT();
  const auto *distance = dyn_cast<SCEVAddRecExpr>(
      evolution.getMinusSCEV(evolution.getSCEV(test->getOperand(0)), evolution.getSCEV(test->getOperand(1))));
  if (!distance || !distance->isAffine() || !distance->getLoop()->contains(to) ||
      !(distance->getOperand(1)->isOne() || distance->getOperand(1)->isAllOnesValue()))
    return LoopToScevMapT();
  return {{distance->getLoop(),
           evolution.getNegativeSCEV(evolution.getMulExpr(distance->getStart(), distance->getOperand(1)))}};
}

bool isAlways(const PHINode &phi, const SCEV *general, ScalarEvolution &evolution) {
  return all_of(phi.incoming_values(), [&](const Use &use) {
    LoopToScevMapT iteration = iterationOf(phi.getIncomingBlock(use), phi.getParent(), evolution);
    return SCEVLoopAddRecRewriter::rewrite(general, iteration, evolution) ==
           SCEVLoopAddRecRewriter::rewrite(evolution.getSCEV(use), iteration, evolution);
  });
}

/// What the phi always is, if that can be computed in its place.
const SCEV *generalCaseOf(PHINode &phi, const Loop &loop, ScalarEvolution &evolution) {
  if (!evolution.isSCEVable(phi.getType()) || !isa<SCEVUnknown>(evolution.getSCEV(&phi)))
    return nullptr;
  for (Value *incoming : phi.incoming_values())
    if (const SCEV *general = evolution.getSCEV(incoming); !SCEVExprContains(general, [&](const SCEV *part) {
          const auto *moving = dyn_cast<SCEVAddRecExpr>(part);
          return moving ? !moving->getLoop()->contains(&loop)
                        : isa<SCEVUnknown>(part) && !evolution.isLoopInvariant(part, &loop);
        }) && isAlways(phi, general, evolution))
      return general;
  return nullptr;
}

} // namespace

void restoreIndices(Function &function, FunctionAnalysisManager &analyses) {
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  for (BasicBlock &block : function) {
    const Loop *loop = loops.getLoopFor(&block);
    if (!loop || loop->getHeader() == &block)
      continue;
    for (PHINode &phi : make_early_inc_range(block.phis())) {
      const SCEV *general = generalCaseOf(phi, *loop, evolution);
      Instruction *place = &*block.getFirstInsertionPt();
      if (SCEVExpander expander(evolution, ""); general && expander.isSafeToExpandAt(general, place)) {
        Value *index = expander.expandCodeFor(general, phi.getType(), place);
        if (index == &phi)
          continue;
        evolution.forgetValue(&phi);
        phi.replaceAllUsesWith(index);
        phi.eraseFromParent();
      }
    }
  }
}

} // namespace looptune
