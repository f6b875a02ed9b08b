#include "passes/transform/flags/speculation.h"

#include "passes/exactness/float_flags.h"
#include "passes/hint/kinds.h"
#include "passes/ir/metadata.h"
#include "passes/transform/flags/opaque.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/flags/silencer.h"
#include "support/llvm_release.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace looptune {
namespace {

std::vector<Instruction *> instructionsOf(auto &&range, function_ref<bool(const Instruction &)> matches) {
  std::vector<Instruction *> found;
  append_range(found, make_pointer_range(make_filter_range(range, matches)));
  return found;
}

void silenceArm(Use &arm) {
  auto &choice = cast<SelectInst>(*arm.getUser());
  const std::vector<Instruction *> steps = onlyFor(arm);
  if (isa<Constant>(choice.getCondition()) ||
      none_of(steps, [](const Instruction *each) { return mayRaiseFlag(*each); }))
    return;
  // The source's own vectors are computed in all their lanes.
  if (choice.getCondition()->getType()->isVectorTy())
    return;
  IRBuilder<> ir(&choice);
  Value *runs =
      veil(ir, arm.getOperandNo() == 1 ? choice.getCondition() : ir.CreateNot(choice.getCondition()));
  for (Instruction *each : steps)
    each->moveBefore(choice.getIterator());
  Silencer silencer(runs);
  for (Instruction *each : steps)
    silencer.silence(*each);
}

/// Spells an `and` or an `or` as a select whose arm is the test that may raise a flag.
void testQuietSideFirst(Instruction &both) {
  using namespace PatternMatch;
  Value *first = nullptr;
  Value *second = nullptr;
  const MutableArrayRef<Use> tests = testsJoinedBy(both);
  if (none_of(tests, raisesOnlyFor) || !match(&both, m_LogicalOp(m_Value(first), m_Value(second))))
    return;
  if (!raisesOnlyFor(*find(both.operands(), second)))
    std::swap(first, second);
  else if (isa<SelectInst>(both))
    return;
  IRBuilder<> ir(&both);
  first = ir.CreateFreeze(first);
  both.replaceAllUsesWith(match(&both, m_LogicalAnd()) ? ir.CreateLogicalAnd(first, second)
                                                       : ir.CreateLogicalOr(first, second));
  both.eraseFromParent();
}

bool feedsRaisingOperation(const Value &value, int depth) {
  return depth > 0 && any_of(value.users(), [&](const User *user) {
           const auto &step = *cast<Instruction>(user);
           return mayRaiseFlag(step)
                      ? !comparesBySize(step)
                      : step.getType()->isFPOrFPVectorTy() && feedsRaisingOperation(step, depth - 1);
         });
}

/// LLVM turns `(int)(c ? x : 900)` into `c ? (int)x : 900`, which converts every x.
void hideConstantArms(Instruction &choice) {
  constexpr int mostSteps = 4;
  if (!choice.getType()->isFPOrFPVectorTy() || !feedsRaisingOperation(choice, mostSteps))
    return;
  for (Value *arm : choice.operand_values())
    if (auto *number = dyn_cast<Constant>(arm);
        number && !isa<UndefValue>(arm) && arm->getType() == choice.getType()) {
      Value *hidden = opaqueCopyOf(*choice.getFunction(), *number);
      choice.replaceUsesOfWith(number, hidden);
      // A minimum or maximum stays one.
      if (auto *test = isa<SelectInst>(choice) ? dyn_cast<FCmpInst>(choice.getOperand(0)) : nullptr)
        test->replaceUsesOfWith(number, hidden);
    }
}

void holdOperations(BasicBlock &block) {
  SmallPtrSet<const Value *, 16> held;
  for (Instruction &each : block) {
    if (isa<PHINode>(each))
      continue;
    if (isHold(each) ||
        any_of(each.operand_values(), [&](const Value *operand) { return held.contains(operand); })) {
      held.insert(&each);
    } else if (mayRaiseFlag(each) && !comparesBySize(each)) {
      IRBuilder<> ir(&each);
      // A phi may be a sum, whose chain LLVM should still see.
      const bool takesSecond = isa<BinaryOperator>(each) && isa<Constant, PHINode>(each.getOperand(0)) &&
                               !isa<Constant>(each.getOperand(1));
      Use &operand = each.getOperandUse(takesSecond ? 1 : 0);
      operand.set(hold(ir, operand));
      held.insert(&each);
    }
  }
}

/// Whether the loop may be left, in any iteration, before the block.
bool followsExit(const BasicBlock &block, const Loop &loop, const DominatorTree &dominators) {
  SmallVector<BasicBlock *> exiting;
  loop.getExitingBlocks(exiting);
  return any_of(exiting, [&](const BasicBlock *each) { return !dominators.dominates(&block, each); });
}

/// Whether the value is computed from the copy's parameters and early loads alone.
bool isSteady(const Value *value, int depth) {
  const auto *step = dyn_cast<Instruction>(value);
  return !step || step->getParent()->isEntryBlock() ||
         (depth > 0 && !isa<PHINode>(step) && !step->mayReadOrWriteMemory() &&
          all_of(step->operand_values(), [&](const Value *operand) { return isSteady(operand, depth - 1); }));
}

/// A branch, and the side of it that leads to a block.
using Condition = std::pair<BranchInst *, bool>;

/// What one iteration must meet to run the block, the outermost first. Nothing if that is not one path.
std::optional<std::vector<Condition>> conditionsOf(BasicBlock *block, const Loop &loop,
                                                   const DominatorTree &dominators,
                                                   const PostDominatorTree &later) {
  std::vector<Condition> conditions;
  while (block != loop.getHeader()) {
    BasicBlock *above = dominators[block]->getIDom()->getBlock();
    if (!later.dominates(block, above)) {
      auto *branch = dyn_cast<BranchInst>(above->getTerminator());
      if (!branch || block->getSinglePredecessor() != above)
        return std::nullopt;
      conditions.emplace(conditions.begin(), branch, branch->getSuccessor(0) == block);
    }
    block = above;
  }
  return conditions;
}

/// LLVM's vectoriser gives such a loop a masked last vector in place of a scalar rest.
bool isShort(const Loop &loop, ScalarEvolution &evolution) {
  const unsigned shortLoop =
      *static_cast<cl::opt<unsigned> *>(cl::getRegisteredOptions().lookup(release::shortLoopOption));
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  return trips > 0 && trips < shortLoop && !isPowerOf2_32(evolution.getSmallConstantTripCount(&loop));
}

/// Whether LLVM's vectoriser may run lanes past the loop's end.
bool mayOverrun(const Loop &loop, ScalarEvolution &evolution) {
  const Settings hint = settingsOf(loop);
  return !loop.getExitingBlock() || asksFor(&HintKind::masksLastVector, hint) ||
         loop.getHeader()->getParent()->hasOptSize() || (isShort(loop, evolution) && hint.width <= 1);
}

class Settler {
public:
  Settler(Function &function, FunctionAnalysisManager &analyses)
      : function_(function), loops_(analyses.getResult<LoopAnalysis>(function)),
        dominators_(analyses.getResult<DominatorTreeAnalysis>(function)),
        later_(analyses.getResult<PostDominatorTreeAnalysis>(function)),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function)) {}

  void run() {
    const auto overrunning = to_vector(make_filter_range(loops_.getLoopsInPreorder(), [&](const Loop *loop) {
      return loop->isInnermost() && mayOverrun(*loop, evolution_);
    }));
    for (BasicBlock &block : function_)
      if (const Loop *loop = loops_.getLoopFor(&block);
          loop && !runsInEachIteration(block, *loop, dominators_) && any_of(block, mayRaiseFlag) &&
          !silence(block, *loop)) {
        for_each(instructionsOf(block, mayRaiseFlag), [](Instruction *each) { compareQuietly(*each); });
        holdOperations(block);
      }
    for (Instruction *held : instructionsOf(instructions(function_), isHold))
      constrainUsers(*held);
    // A loop around the copy would have these moved out of it, and so past the guard's tests.
    constexpr int mostSteps = 6;
    for (Instruction *each : instructionsOf(instructions(function_), [&](const Instruction &operation) {
           return mayRaiseFlag(operation) && !comparesBySize(operation) && isSteady(&operation, mostSteps);
         }))
      constrain(*each);
    // One operation with an effect keeps the vectoriser away.
    for (const Loop *loop : overrunning)
      any_of(loop->blocks(), [](BasicBlock *block) {
        return any_of(instructionsOf(*block, mayRaiseFlag),
                      [](Instruction *each) { return constrain(*each); });
      });
  }

private:
  static void constrainUsers(Instruction &held) {
    const SmallSetVector<User *, 4> users(from_range, held.users());
    releaseHold(held);
    for (User *user : users)
      if (auto &operation = cast<Instruction>(*user); mayRaiseFlag(operation) && !compareQuietly(operation))
        constrain(operation);
  }

  /// False if the block is not one that LLVM's vectoriser could mask, under conditions that it can name.
  bool silence(BasicBlock &block, const Loop &loop) {
    const auto conditions =
        loop.isInnermost() ? conditionsOf(&block, loop, dominators_, later_) : std::nullopt;
    if (!conditions || any_of(block, [](const Instruction &each) { return each.getType()->isVectorTy(); }))
      return false;
    for_each(instructionsOf(block, isHold), [](Instruction *each) { releaseHold(*each); });
    const std::vector<Instruction *> operations =
        instructionsOf(block, [](const Instruction &) { return true; });
    IRBuilder<> ir(&*block.getFirstInsertionPt());
    Value *runs = nullptr;
    for (const auto &[branch, side] : *conditions) {
      Value *taken = side ? conditionUnderVeil(*branch) : ir.CreateNot(conditionUnderVeil(*branch));
      runs = runs ? ir.CreateLogicalAnd(runs, taken) : taken;
    }
    if (Silencer silencer(runs); runs)
      for (Instruction *each : operations)
        silencer.silence(*each);
    return true;
  }

  /// Inside the block LLVM knows the branch's condition to hold, so the branch gets a veiled one.
  Value *conditionUnderVeil(BranchInst &branch) {
    Value *&bare = bareConditions_[&branch];
    if (!bare) {
      IRBuilder<> ir(&branch);
      bare = branch.getCondition();
      branch.setCondition(veil(ir, bare));
    }
    return bare;
  }

  Function &function_;
  const LoopInfo &loops_;
  const DominatorTree &dominators_;
  const PostDominatorTree &later_;
  ScalarEvolution &evolution_;
  DenseMap<const BranchInst *, Value *> bareConditions_;
};

} // namespace

void restrainSpeculation(Function &copy, FunctionAnalysisManager &analyses) {
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(copy);
  const DominatorTree &dominators = analyses.getResult<DominatorTreeAnalysis>(copy);
  for (BasicBlock *block : post_order(&copy))
    if (const Loop *loop = loops.getLoopFor(block))
      for (Instruction &each : make_early_inc_range(reverse(*block)))
        if (each.getType()->isFPOrFPVectorTy() || mayRaiseFlag(each))
          if (BasicBlock &needed = whereNeeded(each, *loop, dominators); &needed != block)
            each.moveBefore(needed.getFirstInsertionPt());
  for (BasicBlock &block : copy) {
    for_each(make_early_inc_range(block), testQuietSideFirst);
    for (Instruction *comparison : instructionsOf(block, comparesBySize))
      if (!signalsAnyway(cast<FCmpInst>(*comparison)))
        veilComparison(*comparison);
    for (Instruction &each : block)
      if (isa<SelectInst>(each) || (isa<PHINode>(each) && !loops.isLoopHeader(&block)))
        hideConstantArms(each);
    // Silencing an arm may spell out a maximum in it, but removes no select.
    for (Instruction *choice : instructionsOf(block, IsaPred<SelectInst>))
      for_each(drop_begin(choice->operands()), silenceArm);
    const Loop *loop = loops.getLoopFor(&block);
    while (loop && runsInEachIteration(block, *loop, dominators) && !followsExit(block, *loop, dominators))
      loop = loop->getParentLoop();
    if (!loop)
      continue;
    if (loop == loops.getLoopFor(&block) && !runsInEachIteration(block, *loop, dominators))
      for_each(instructionsOf(block, comparesBySize), [](Instruction *each) { veilComparison(*each); });
    holdOperations(block);
  }
  analyses.invalidate(copy, PreservedAnalyses::none());
}

void releaseNeedlessHolds(Function &copy, FunctionAnalysisManager &analyses) {
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(copy);
  const DominatorTree &dominators = analyses.getResult<DominatorTreeAnalysis>(copy);
  for (Instruction *held : instructionsOf(instructions(copy), isHold))
    if (const Loop *loop = loops.getLoopFor(held->getParent());
        loop && runsInEachIteration(*held->getParent(), *loop, dominators) &&
        !(followsExit(*held->getParent(), *loop, dominators) && loop->hasLoopInvariantOperands(held)))
      releaseHold(*held);
  analyses.invalidate(copy, PreservedAnalyses::none());
}

void settleSpeculation(Function &copy, FunctionAnalysisManager &analyses) {
  releaseNeedlessHolds(copy, analyses);
  Settler(copy, analyses).run();
  analyses.invalidate(copy, PreservedAnalyses::none());
}

void keepShortLoopsScalar(Module &module, FunctionAnalysisManager &analyses) {
  for (Function &function : module)
    if (!function.isDeclaration() && function.hasFnAttribute(quietAttribute))
      for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder())
        if (loop->isInnermost() && hasRaisingOperation(*loop) &&
            isShort(*loop, analyses.getResult<ScalarEvolutionAnalysis>(function)))
          addStringMetadataToLoop(loop, release::key::vectorized, 1);
}

} // namespace looptune
