#include "passes/transform/plan/early_exit.h"

#include "passes/model/dependences.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

bool mayFuse(const User *user) {
  return is_contained<unsigned>({Instruction::FAdd, Instruction::FSub, Instruction::FNeg, Instruction::FPExt},
                                cast<Instruction>(user)->getOpcode());
}

Obstacle addLoad(EarlyExitPlan &plan, LoadInst &load, ScalarEvolution &evolution) {
  const Access access = Access::of(load, *plan.body.loop, evolution);
  if (!access.isSurelyLinear() || access.direction() == 0 || !load.isSimple() ||
      load.getPointerAddressSpace() != 0)
    return cause::irregularLoad;
  plan.body.recipes[&load].stride = plan.loads[&load] =
      access.direction() * cast<SCEVConstant>(access.size)->getAPInt().getSExtValue();
  return {};
}

Obstacle addInstruction(EarlyExitPlan &plan, Instruction &instruction, ScalarEvolution &evolution) {
  if (isAssumeLikeIntrinsic(&instruction) && !instruction.isLifetimeStartOrEnd())
    return refuseIf(!instruction.use_empty(), cause::annotation);
  if (instruction.mayHaveSideEffects())
    return cause::storesAsItSearches;
  // Whether it is fused depends on its other uses, which the vectors do not have.
  if (instruction.getOpcode() == Instruction::FMul && instruction.hasAllowContract() &&
      any_of(instruction.users(), mayFuse))
    return cause::fusibleProduct;
  if (!plan.body.lanes.varies(&instruction))
    return {};
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return addLoad(plan, *load, evolution);
  return refuseIf(!isSafeToSpeculativelyExecute(&instruction), cause::mayTrap);
}

Obstacle addBlocks(EarlyExitPlan &plan, ScalarEvolution &evolution) {
  const Loop &loop = *plan.body.loop;
  for (BasicBlock *block : loop.blocks()) {
    if (block != loop.getHeader() && (!block->getUniquePredecessor() || !block->phis().empty()))
      return cause::branchesInside;
    for (Instruction &instruction : make_range(block->getFirstNonPHIIt(), std::prev(block->end())))
      if (Obstacle obstacle = addInstruction(plan, instruction, evolution))
        return obstacle;
  }
  return plan.loads.empty() ? cause::readsNoArray : plan.body.chooseForms();
}

void addExits(EarlyExitPlan &plan, const RangeFinder &ranges, ScalarEvolution &evolution) {
  const Loop &loop = *plan.body.loop;
  for (BasicBlock *block : loop.blocks()) {
    if (!loop.isLoopExiting(block))
      continue;
    const SCEV *count = evolution.getExitCount(&loop, block);
    if (const Term known = isa<SCEVCouldNotCompute>(count) ? Term() : ranges.termOf(count, false);
        known.exists())
      plan.end = choose(atMostUnsigned(known, plan.end), known, plan.end);
    else
      plan.tested.insert(block);
  }
}

} // namespace

bool couldSkipAhead(const Loop &loop, ScalarEvolution &evolution) {
  SmallVector<const SCEVPredicate *> assumptions;
  // LLVM has a reduction for the minimum or maximum of integers.
  const auto isBeyondLlvm = [&](const Carried &each) {
    return each.isRunningExtremum && isa<SelectInst>(each.phi->getIncomingValueForBlock(loop.getLoopLatch()));
  };
  return loop.isInnermost() &&
         (isa<SCEVCouldNotCompute>(evolution.getPredicatedBackedgeTakenCount(&loop, assumptions)) ||
          any_of(carriedBy(loop, evolution), isBeyondLlvm));
}

OrRefusal<EarlyExitPlan> planEarlyExit(const Model &model, ArrayRef<Step> schedule) {
  Loop &loop = *schedule.front().loop;
  if (!loop.isInnermost() || !loop.isLoopSimplifyForm())
    return cause::notInnermost;
  ScalarEvolution &evolution = model.get<ScalarEvolutionAnalysis>();
  EarlyExitPlan plan{
      .width = schedule.front().size,
      .body = {&loop, findLanes(loop, model.get<LoopAnalysis>(), model.get<DominatorTreeAnalysis>())}};
  // Every lane computes every block, as if no exit came before it, and no address is taken from a first lane.
  plan.body.lanes.masks.clear();
  plan.body.lanes.irregular = plan.body.lanes.varying;
  if (Obstacle obstacle = addBlocks(plan, evolution))
    return *obstacle;
  const RangeFinder ranges(loop, evolution, *loop.getLoopPreheader()->getTerminator());
  for (Carried &each : carriedBy(loop, evolution))
    if (each.step && ranges.isKnown(each.step))
      plan.inductions.push_back(std::move(each));
    else if (plan.loads.contains(each.load))
      plan.delayed.push_back(std::move(each));
    else if (each.isRunningExtremum)
      plan.extrema.push_back(std::move(each));
    else
      return cause::serial;
  addExits(plan, ranges, evolution);
  return plan;
}

std::vector<std::string> EarlyExitPlan::describe(SourceNames &names) const {
  return {nameOf(*body.loop) + " skips ahead by " + std::to_string(width) + " lanes, with " +
          body.describeAccesses(names)};
}

} // namespace looptune
