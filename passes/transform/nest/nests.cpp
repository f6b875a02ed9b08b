#include "passes/transform/nest/nests.h"

#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/transform/nest/band.h"
#include "passes/transform/nest/early_exit.h"
#include "passes/transform/nest/indices.h"
#include "passes/transform/nest/plan.h"
#include "passes/transform/nest/polly.h"
#include "passes/transform/nest/split.h"
#include "passes/transform/nest/transpose.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/Scalar/LoopLoadElimination.h>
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
  auto *array = const_cast<Value *>(getUnderlyingObjectAggressive(addressOf(access)));
  auto *frozen = dyn_cast<FreezeInst>(array);
  return frozen ? frozen->getOperand(0) : array;
}

NestOffer::Obstacle obstacleOf(const auto &plan) {
  const auto [store, other] = plan.dependence;
  return {plan.obstacle, {store ? arrayOf(*store) : nullptr, other ? arrayOf(*other) : nullptr}};
}

void removeHint(Loop &loop, const Settings &unwanted) {
  const Hint hint = insideGuards(toHint(unwanted));
  removeProperties(loop,
                   [&](std::string_view key) { return std::ranges::count(hint, key, &HintNode::key) > 0; });
}

/// The next loop whose order is to change. Inner loops come first, and interchanges before tiles.
Loop *nextToReorder(const LoopInfo &loops) {
  const auto all = loops.getLoopsInPreorder();
  auto found = find_if(reverse(all), [](const Loop *loop) { return settingsOf(*loop).interchange; });
  if (found == all.rend())
    found = find_if(reverse(all), [](const Loop *loop) { return settingsOf(*loop).tile > 0; });
  return found == all.rend() ? nullptr : *found;
}

/// LLVM makes versions of a nest, as for an inner loop that does not run, and it is enough if one can change.
std::string reorder(Function &function, FunctionAnalysisManager &analyses) {
  // Each step leaves up to four nests in place of one.
  constexpr int mostSteps = 8;
  std::map<Settings, std::string> outcomes;
  int steps = 0;
  while (Loop *loop = nextToReorder(analyses.getResult<LoopAnalysis>(function))) {
    const Settings all = settingsOf(*loop);
    const Settings asked = all.interchange ? Settings{.interchange = true} : Settings{.tile = all.tile};
    removeHint(*loop, asked);
    const BandPlan plan =
        asked.interchange ? planInterchange(*loop, analyses) : planTiles(*loop, asked.tile, analyses);
    if (!outcomes.contains(asked) || plan.obstacle.empty() ||
        (!outcomes[asked].empty() && !loop->isInnermost()))
      outcomes[asked] = plan.obstacle;
    if (!plan.obstacle.empty()) {
      removeProperties(*loop, isNestKey);
      continue;
    }
    if (++steps > mostSteps)
      return "it has too many loops to interchange or tile";
    applyPlan(plan);
    if (verifyFunction(function))
      return invalid;
    simplify(function, analyses);
    canonicalise(function, analyses);
  }
  for (const std::string &obstacle : make_second_range(outcomes))
    if (!obstacle.empty())
      return obstacle;
  return "";
}

std::string split(Function &function, FunctionAnalysisManager &analyses) {
  std::string obstacle;
  bool hasSplit = false;
  for (;;) {
    const auto loops = analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder();
    const auto found = find_if(reverse(loops), [](const Loop *loop) { return settingsOf(*loop).split; });
    if (found == loops.rend())
      return hasSplit ? "" : obstacle;
    Loop &loop = **found;
    const unsigned size = std::max(settingsOf(loop).outerWidth, settingsOf(loop).outerJam);
    if (size == 0)
      return "a split needs outer_vectorize or outer_jam on the same loop";
    removeHint(loop, {.split = true});
    const SplitPlan plan = planSplit(loop, size, analyses);
    // As with an interchange, it is enough if one of LLVM's versions of the nest can change.
    if (!plan.obstacle.empty()) {
      obstacle = obstacle.empty() || !loop.isInnermost() ? plan.obstacle : obstacle;
      removeProperties(loop, isNestKey);
      continue;
    }
    applyPlan(plan);
    if (verifyFunction(function))
      return invalid;
    hasSplit = true;
    canonicalise(function, analyses);
  }
}

std::string askPolly(Function &function, FunctionAnalysisManager &analyses, bool mayFork) {
  for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    if (settingsOf(*loop).polly)
      removeHint(*loop, {.polly = true});
    if (hasNestHint(loop))
      return "Polly's schedule goes with no other nest hint";
    if (std::string obstacle =
            loop->isOutermost() && !loop->isInnermost() ? obstacleToPolly(*loop, analyses) : "";
        !obstacle.empty())
      return obstacle;
  }
  if (all_of(analyses.getResult<LoopAnalysis>(function), std::mem_fn(&Loop::isInnermost)) ||
      !reschedule(function, analyses, mayFork))
    return "Polly has no other schedule for it";
  return verifyFunction(function) ? invalid : "";
}

/// To test an inner loop's addresses, LLVM may give the loop around it a counter that its plan has not seen.
void addNewCounters(NestPlan &plan, FunctionAnalysisManager &analyses) {
  Function &function = *plan.header->getParent();
  PHINode *counter =
      analyses.getResult<LoopAnalysis>(function).getLoopFor(plan.header)->getCanonicalInductionVariable();
  if (!counter || is_contained(make_first_range(plan.model.inductions), counter))
    return;
  plan.model.inductions.emplace_back(
      counter, analyses.getResult<ScalarEvolutionAnalysis>(function).getOne(counter->getType()));
  plan.steps.push_back(ConstantInt::get(counter->getType(), 1));
}

/// LLVM keeps `row[i - 1]` in a register only late, and cannot once a loop walks several rows.
void forwardStores(Function &function, FunctionAnalysisManager &analyses) {
  // The attribute keeps the pass from making versions of a loop.
  const AttributeList attributes = function.getAttributes();
  function.addFnAttr(Attribute::OptimizeForSize);
  LoopLoadEliminationPass().run(function, analyses);
  function.setAttributes(attributes);
  canonicalise(function, analyses);
}

std::string runInGroups(Function &function, FunctionAnalysisManager &analyses) {
  forwardStores(function, analyses);
  // Every plan is made on the scalar code, whose addresses the model can read.
  std::vector<NestPlan> plans;
  std::vector<std::pair<BasicBlock *, unsigned>> searches;
  // LLVM may make a version of a nest for when its inner loop does not run, and that one need not change.
  std::set<Settings> ofNests;
  for (const Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
    if (!loop->isInnermost())
      ofNests.insert(settingsOf(*loop));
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
    if (!plan.obstacle.empty() && loop->isInnermost() && ofNests.contains(asked)) {
      plans.pop_back();
      continue;
    }
    if (!plan.obstacle.empty())
      return plan.obstacle;
    if (hintedInside && !plan.handedOn.empty())
      return "its iterations hand values on through a loop that is changed too";
  }
  for (NestPlan &plan : plans)
    addNewCounters(plan, analyses);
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

} // namespace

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

bool hasNestHints(Function &function) {
  bool found = false;
  forEachLoop(function, [&](Loop &loop) { found |= hasNestHint(&loop); });
  return found;
}

void simplify(Function &function, FunctionAnalysisManager &analyses) {
  analyses.invalidate(function, PreservedAnalyses::none());
  PassBuilder()
      .buildFunctionSimplificationPipeline(OptimizationLevel::O3, ThinOrFullLTOPhase::None)
      .run(function, analyses);
}

std::string carryOutNestHints(Function &function, FunctionAnalysisManager &analyses, bool mayFork) {
  prepareNests(function, analyses);
  const bool forPolly = any_of(analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder(),
                               [](const Loop *loop) { return settingsOf(*loop).polly; });
  std::string obstacle = forPolly ? askPolly(function, analyses, mayFork) : reorder(function, analyses);
  if (obstacle.empty() && !forPolly)
    obstacle = split(function, analyses);
  if (obstacle.empty() && !forPolly)
    obstacle = runInGroups(function, analyses);
  if (!obstacle.empty())
    return obstacle;
  simplify(function, analyses);
  canonicalise(function, analyses);
  transposeColumns(function, analyses);
  return "";
}

bool isSearch(const Loop &loop, FunctionAnalysisManager &analyses) {
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent());
  SmallVector<const SCEVPredicate *> assumptions;
  if (!loop.isInnermost())
    return false;
  // LLVM has a reduction for the minimum or maximum of integers.
  return isa<SCEVCouldNotCompute>(evolution.getPredicatedBackedgeTakenCount(&loop, assumptions)) ||
         any_of(loop.getHeader()->phis(), [&](const PHINode &phi) {
           return isRecord(phi, loop) && isa<SelectInst>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
         });
}

NestOffer examineNest(Loop &loop, FunctionAnalysisManager &analyses) {
  constexpr unsigned usualSize = 4;
  if (loop.isInnermost()) {
    if (!isSearch(loop, analyses))
      return {};
    const std::string obstacle = obstacleToSkipping(loop, analyses);
    return {.mayBeLanes = obstacle.empty(), .toLanes = {obstacle}};
  }
  const NestPlan vectors = planNest(loop, Kind::Vectorize, usualSize, analyses);
  return {.mayBeLanes = vectors.obstacle.empty(),
          .mayBeJammed = planNest(loop, Kind::Jam, usualSize, analyses).obstacle.empty(),
          .mayBeSplit = planSplit(loop, usualSize, analyses).obstacle.empty(),
          .toLanes = obstacleOf(vectors)};
}

void examineOrder(Loop &loop, FunctionAnalysisManager &analyses, NestOffer &offer) {
  constexpr unsigned smallTile = 32;
  offer.mayBeRescheduled = obstacleToPolly(loop, analyses).empty();
  offer.toInterchange = obstacleOf(planInterchange(loop, analyses));
  offer.mayBeInterchanged = offer.toInterchange.reason.empty();
  offer.mayBeTiled = planTiles(loop, smallTile, analyses).obstacle.empty();
}

} // namespace looptune
