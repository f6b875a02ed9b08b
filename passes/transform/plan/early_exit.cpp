#include "passes/transform/plan/early_exit.h"

#include "passes/model/dependences.h"
#include "passes/transform/flags/opaque.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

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
  // The loop has just done it, but a rare block may have changed its operands since, and an exit then guards
  // it.
  if (!plan.body.lanes.varies(&instruction))
    return refuseIf(!plan.rare.empty() && !isHold(instruction) &&
                        !isSafeToSpeculativelyExecute(&instruction) &&
                        !plan.body.loop->hasLoopInvariantOperands(&instruction),
                    cause::mayTrap);
  if (auto *load = dyn_cast<LoadInst>(&instruction))
    return addLoad(plan, *load, evolution);
  return refuseIf(!isHold(instruction) && !isSafeToSpeculativelyExecute(&instruction), cause::mayTrap);
}

bool hasEffect(const Instruction &instruction) {
  return instruction.mayHaveSideEffects() &&
         (!isAssumeLikeIntrinsic(&instruction) || instruction.isLifetimeStartOrEnd());
}

std::size_t waysOnFrom(const BasicBlock *block, const Loop &loop) {
  return count_if(SmallPtrSet<const BasicBlock *, 2>(from_range, successors(block)),
                  [&](const BasicBlock *next) { return loop.contains(next); });
}

void findRareBlocks(EarlyExitPlan &plan, const DominatorTree &dominators) {
  for (const BasicBlock *block : plan.body.lanes.order)
    if (!plan.certain.contains(block) &&
        (plan.rare.contains(dominators[block]->getIDom()->getBlock()) ||
         any_of(make_range(block->getFirstNonPHIIt(), std::prev(block->end())), [](const Instruction &each) {
           return !isHold(each) && (each.mayReadOrWriteMemory() || !isSafeToSpeculativelyExecute(&each));
         })))
      plan.rare.insert(block);
}

/// Whether the loop changes nothing that the load reads. With `untilRead`, each element may change
/// afterwards.
bool staysAsItIs(LoadInst &load, const Loop &loop, const Model &model, bool untilRead) {
  ScalarEvolution &evolution = model.get<ScalarEvolutionAnalysis>();
  const Access ours = Access::of(load, loop, evolution);
  const auto array = MemoryLocation::getBeforeOrAfter(&objectOf(load), load.getAAMetadata());
  const auto leavesAlone = [&](Instruction &each) {
    if (!hasEffect(each))
      return true;
    if (declaresScopes(loop) || !loop.isLoopInvariant(array.Ptr))
      return false;
    if (!isa<StoreInst>(each))
      return isa<CallInst>(each) && !isa<MemIntrinsic>(each) &&
             !isModSet(model.get<AAManager>().getModRefInfo(&each, array));
    const Access theirs = Access::of(each, loop, evolution);
    return (untilRead && ours.address == theirs.address && ours.size == theirs.size &&
            ours.direction() != 0 && model.get<DominatorTreeAnalysis>().dominates(&load, &each)) ||
           (loop.isLoopInvariant(&objectOf(each)) &&
            model.get<AAManager>().isNoAlias(
                array, MemoryLocation::getBeforeOrAfter(&objectOf(each), each.getAAMetadata())));
  };
  return all_of(loop.blocks(), [&](BasicBlock *block) { return all_of(*block, leavesAlone); });
}

/// What vectors compute of a loop with work: only whether it leaves.
OrRefusal<Instructions> testsOf(const EarlyExitPlan &plan, const Model &model) {
  const Loop &loop = *plan.body.loop;
  Instructions tests;
  for (BasicBlock *block : loop.blocks()) {
    if (loop.isLoopExiting(block) && !plan.certain.contains(block))
      return cause::branchesInside;
    if (plan.tested.contains(block))
      tests.insert_range(sourcesOf(*block->getTerminator(), loop));
  }
  for (Instruction *each : tests)
    if (isa<PHINode>(each) && !is_contained(map_range(plan.inductions, std::mem_fn(&Carried::phi)), each))
      return cause::serial;
    else if (isa<LoadInst>(each) && !staysAsItIs(cast<LoadInst>(*each), loop, model, true))
      return cause::storesAsItSearches;
  return tests.empty() ? OrRefusal<Instructions>(cause::nothingToGain) : tests;
}

Obstacle addBlocks(EarlyExitPlan &plan, const Model &model) {
  const Loop &loop = *plan.body.loop;
  OrRefusal<Instructions> tests = plan.hasWork ? testsOf(plan, model) : Instructions();
  if (!tests)
    return tests.refusal();
  if (!plan.hasWork)
    findRareBlocks(plan, model.get<DominatorTreeAnalysis>());
  for (BasicBlock *block : loop.blocks()) {
    if (!isa<BranchInst>(block->getTerminator()) && waysOnFrom(block, loop) > 1)
      return cause::branchesInside;
    for (Instruction &each : *block)
      if (plan.hasWork ? !tests->contains(&each) : plan.rare.contains(block))
        plan.body.recipes[&each].time = LaneRecipe::Time::InOrder;
      else if (Obstacle obstacle = isa<PHINode>(each) || each.isTerminator()
                                       ? Obstacle()
                                       : addInstruction(plan, each, model.get<ScalarEvolutionAnalysis>()))
        return obstacle;
  }
  return plan.loads.empty() ? cause::readsNoArray : plan.body.chooseForms();
}

void sortCarried(EarlyExitPlan &plan, const RangeFinder &ranges, const Model &model) {
  const Loop &loop = *plan.body.loop;
  ScalarEvolution &evolution = model.get<ScalarEvolutionAnalysis>();
  for (Carried &each : carriedBy(loop, evolution))
    if (each.step && ranges.isKnown(each.step))
      plan.inductions.push_back(std::move(each));
    else if (each.load && plan.body.lanes.varies(each.load) && staysAsItIs(*each.load, loop, model, false))
      plan.delayed.push_back(std::move(each));
    else if (each.isRunningExtremum)
      plan.extrema.push_back(std::move(each));
    else
      plan.hasWork = true;
  plan.hasWork |= any_of(plan.certain, [](const BasicBlock *block) { return any_of(*block, hasEffect); });
  if (plan.hasWork) {
    plan.delayed.clear();
    plan.extrema.clear();
  }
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
    return each.isRunningExtremum &&
           isa<SelectInst, PHINode>(each.phi->getIncomingValueForBlock(loop.getLoopLatch()));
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
  const DominatorTree &dominators = model.get<DominatorTreeAnalysis>();
  EarlyExitPlan plan{.width = schedule.front().size, .body = {&loop, Lanes()}};
  SmallVector<Instruction *> phis;
  for (BasicBlock *block : loop.blocks()) {
    append_range(phis, make_pointer_range(block->phis()));
    if (dominators.dominates(block, loop.getLoopLatch()))
      plan.certain.insert(block);
  }
  plan.body.lanes = findLanes(loop, model.get<LoopAnalysis>(), dominators, phis);
  // Every lane computes every block, as if no exit came before it, and no address is taken from a first lane.
  plan.body.lanes.masks.clear();
  plan.body.lanes.irregular = plan.body.lanes.varying;
  const RangeFinder ranges(loop, evolution, *loop.getLoopPreheader()->getTerminator());
  sortCarried(plan, ranges, model);
  addExits(plan, ranges, evolution);
  if (Obstacle obstacle = addBlocks(plan, model))
    return *obstacle;
  return plan;
}

std::vector<std::string> EarlyExitPlan::describe(SourceNames &names) const {
  return {nameOf(*body.loop) + " skips ahead by " + std::to_string(width) + " lanes, with " +
          body.describeAccesses(names)};
}

} // namespace looptune
