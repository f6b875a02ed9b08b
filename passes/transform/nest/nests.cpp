#include "passes/transform/nest/nests.h"

#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/transform/nest/early_exit.h"
#include "passes/transform/nest/plan.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Transforms/Utils/LCSSA.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>

using namespace llvm;

namespace looptune {
namespace {

using Kind = NestPlan::Kind;

constexpr const char *invalid = "looptune made invalid code of it, which is a bug";

Settings settingsOf(const Loop &loop) {
  return readSettings(readHint(loop.getLoopID()));
}

bool hasNestHint(const Loop *loop) {
  return hasNestKinds(settingsOf(*loop));
}

Value *arrayOf(Instruction &access) {
  auto *array = const_cast<Value *>(getUnderlyingObjectAggressive(getLoadStorePointerOperand(&access)));
  auto *frozen = dyn_cast<FreezeInst>(array);
  return frozen ? frozen->getOperand(0) : array;
}

} // namespace

void canonicalise(Function &function, FunctionAnalysisManager &analyses) {
  analyses.invalidate(function, PreservedAnalyses::none());
  FunctionPassManager passes;
  passes.addPass(LoopSimplifyPass());
  passes.addPass(LCSSAPass());
  passes.run(function, analyses);
}

bool hasNestHints(Function &function) {
  bool found = false;
  forEachLoop(function, [&](Loop &loop) { found |= hasNestHint(&loop); });
  return found;
}

std::string carryOutNestHints(Function &function, FunctionAnalysisManager &analyses) {
  canonicalise(function, analyses);
  // Every plan is made on the scalar code, whose addresses the model can read.
  std::vector<NestPlan> plans;
  std::vector<std::pair<BasicBlock *, unsigned>> searches;
  for (const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
       Loop *loop : loops.getLoopsInPreorder()) {
    if (!hasNestHint(loop))
      continue;
    const Settings asked = settingsOf(*loop);
    removeProperties(*loop, isNestKey);
    if (asked.searchWidth > 0) {
      if (any_of(plans, [&](const NestPlan &plan) { return loops.getLoopFor(plan.header)->contains(loop); }))
        return "a search cannot be vectorised inside a loop that is changed too";
      searches.emplace_back(loop->getHeader(), asked.searchWidth);
      continue;
    }
    const bool hintedInside = any_of(loop->getLoopsInPreorder(), hasNestHint);
    if (asked.outerWidth > 0 && (asked.outerJam > 0 || hintedInside))
      return "only a loop around a vectorised one can be jammed";
    const NestPlan &plan =
        plans.emplace_back(planNest(*loop, asked.outerWidth > 0 ? Kind::Vectorize : Kind::Jam,
                                    std::max(asked.outerWidth, asked.outerJam), analyses));
    if (!plan.obstacle.empty())
      return plan.obstacle;
    if (hintedInside && !plan.handedOn.empty())
      return "its iterations hand values on through a loop that is changed too";
  }
  // A partial sum may overflow where the whole does not.
  for (const NestPlan &plan : plans)
    for (const NestModel::Reduction &reduction : plan.model.reductions)
      for_each(reduction.chain, std::mem_fn(&Instruction::dropPoisonGeneratingAnnotations));
  for (const NestPlan &plan : reverse(plans)) {
    const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
    Loop &loop = *loops.getLoopFor(plan.header);
    const Lanes lanes =
        findLanes(loop, loops, analyses.getResult<DominatorTreeAnalysis>(function), plan.handedOn);
    if (plan.kind == Kind::Jam && lanes.diverge())
      return "the tests of the loops inside it differ between its iterations";
    applyPlan(plan, loop, loops, lanes);
    if (verifyFunction(function))
      return invalid;
    canonicalise(function, analyses);
  }
  for (const auto &[header, width] : searches) {
    Loop &loop = *analyses.getResult<LoopAnalysis>(function).getLoopFor(header);
    if (std::string obstacle = obstacleToSkipping(loop, analyses); !obstacle.empty())
      return obstacle;
    skipAhead(loop, width, analyses);
    if (verifyFunction(function))
      return invalid;
    canonicalise(function, analyses);
  }
  return "";
}

bool isSearch(const Loop &loop, FunctionAnalysisManager &analyses) {
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent());
  SmallVector<const SCEVPredicate *> assumptions;
  return loop.isInnermost() &&
         isa<SCEVCouldNotCompute>(evolution.getPredicatedBackedgeTakenCount(&loop, assumptions));
}

NestOffer examineNest(Loop &loop, FunctionAnalysisManager &analyses) {
  constexpr unsigned usualSize = 4;
  if (loop.isInnermost()) {
    if (!isSearch(loop, analyses))
      return {};
    const std::string obstacle = obstacleToSkipping(loop, analyses);
    return {.mayBeLanes = obstacle.empty(), .obstacle = obstacle};
  }
  const NestPlan vectors = planNest(loop, Kind::Vectorize, usualSize, analyses);
  NestOffer offer{vectors.obstacle.empty(), planNest(loop, Kind::Jam, usualSize, analyses).obstacle.empty(),
                  vectors.obstacle};
  if (const auto [store, other] = vectors.dependence; store)
    offer.arrays = {arrayOf(*store), arrayOf(*other)};
  return offer;
}

} // namespace looptune
