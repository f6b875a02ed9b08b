#include "passes/exactness/float_flags.h"

#include "passes/calls/resolver.h"
#include "passes/exactness/dead_stores.h"
#include "passes/ir/features.h"
#include "support/target/target.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

/// A sum with a constant below half the last place of the largest number cannot overflow.
bool addsSmallConstant(const Instruction &sum) {
  return any_of(sum.operand_values(), [](const Value *operand) {
    const APFloat *constant = nullptr;
    return match(operand, m_APFloat(constant)) && constant->isFinite() &&
           ilogb(*constant) < APFloat::semanticsMaxExponent(constant->getSemantics()) -
                                  static_cast<int>(APFloat::semanticsPrecision(constant->getSemantics()));
  });
}

/// Whether a NaN in the value goes on, within the block, into a conversion to an integer.
bool reachesConversion(const Value &value, const BasicBlock &block, int depth) {
  return depth > 0 && any_of(value.users(), [&](const User *user) {
           const auto *step = cast<Instruction>(user);
           if (step->getParent() != &block)
             return false;
           if (isa<FPToSIInst>(step))
             return any_of(step->users(), IsaPred<StoreInst>);
           return isa<BinaryOperator>(step) && reachesConversion(*step, block, depth - 1);
         });
}

/// Whether the value comes from a counter with its low bits cut off, so that neighbouring iterations share
/// it.
bool mayRepeat(const Value &value, int depth, bool isCut = false) {
  const auto *step = dyn_cast<Instruction>(&value);
  if (!step || depth == 0 || isa<PHINode>(step))
    return isCut && step;
  isCut |= is_contained(
      {Instruction::LShr, Instruction::AShr, Instruction::UDiv, Instruction::SDiv, Instruction::And},
      step->getOpcode());
  return any_of(step->operand_values(),
                [&](const Value *operand) { return mayRepeat(*operand, depth - 1, isCut); });
}

bool choosesBetweenLoads(const SelectInst &choice) {
  return all_of(drop_begin(choice.operand_values()), IsaPred<LoadInst, SelectInst>);
}

} // namespace

bool comparesBySize(const Instruction &instruction) {
  const auto *comparison = dyn_cast<FCmpInst>(&instruction);
  return comparison &&
         is_contained({CmpInst::FCMP_OLT, CmpInst::FCMP_OLE, CmpInst::FCMP_OGT, CmpInst::FCMP_OGE},
                      CmpInst::getOrderedPredicate(comparison->getPredicate()));
}

bool mayRaiseFlag(const Instruction &instruction) {
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    return call->doesNotAccessMemory() && !call->arg_empty() &&
           call->getArgOperand(0)->getType()->isFPOrFPVectorTy() &&
           !is_contained<std::initializer_list<Intrinsic::ID>, Intrinsic::ID>(
               {Intrinsic::fabs, Intrinsic::copysign, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc,
                Intrinsic::rint, Intrinsic::nearbyint, Intrinsic::round, Intrinsic::roundeven,
                Intrinsic::is_fpclass, Intrinsic::arithmetic_fence},
               call->getIntrinsicID());
  if (is_contained({Instruction::FAdd, Instruction::FSub}, instruction.getOpcode()))
    return !addsSmallConstant(instruction);
  return is_contained({Instruction::FMul, Instruction::FDiv, Instruction::FRem}, instruction.getOpcode()) ||
         isa<FPTruncInst, FPToSIInst, FPToUIInst>(instruction) || comparesBySize(instruction);
}

bool hasRaisingOperation(const Loop &loop) {
  return any_of(loop.blocks(), [](const BasicBlock *block) { return any_of(*block, mayRaiseFlag); });
}

bool signalsAnyway(const FCmpInst &comparison) {
  constexpr int mostSteps = 3;
  Value *left = comparison.getOperand(0);
  if (isa<Constant>(comparison.getOperand(1)) && !isa<Constant>(left) &&
      reachesConversion(*left, *comparison.getParent(), mostSteps))
    return true;
  // The plain build's vectors make one quiet comparison for lanes that share it.
  if (constexpr int deepest = 10; mayRepeat(comparison, deepest))
    return false;
  // A choice between two such numbers is a minimum, a maximum or a blend, also in scalar code. One between
  // constants or loads may become a choice of addresses, and one with weights a branch.
  const auto *choice = comparison.hasOneUse() ? dyn_cast<SelectInst>(comparison.user_back()) : nullptr;
  return choice && choice->getParent() == comparison.getParent() && choice->getType() == left->getType() &&
         (left->getType()->isFloatTy() || left->getType()->isDoubleTy()) &&
         !all_of(drop_begin(choice->operand_values()), IsaPred<Constant>) &&
         !(choosesBetweenLoads(*choice) &&
           !is_contained(comparison.operand_values(), choice->getTrueValue())) &&
         !choice->hasMetadata(LLVMContext::MD_prof) &&
         all_of(drop_begin(choice->operands()), [](const Use &arm) {
           return none_of(onlyFor(arm), [](const Instruction *each) { return mayRaiseFlag(*each); });
         });
}

bool runsInEachIteration(const BasicBlock &block, const Loop &loop, const DominatorTree &dominators) {
  SmallVector<BasicBlock *, 2> latches;
  loop.getLoopLatches(latches);
  return all_of(latches, [&](const BasicBlock *latch) { return dominators.dominates(&block, latch); });
}

std::vector<Instruction *> onlyFor(const Use &arm) {
  auto *choice = cast<Instruction>(arm.getUser());
  Instructions found;
  SmallPtrSet<const Value *, 8> wanted{arm.get()};
  for (Instruction *each = choice->getPrevNode(); each && !wanted.empty(); each = each->getPrevNode())
    if (wanted.erase(each) && !each->mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(each) &&
        all_of(each->uses(), [&](const Use &use) {
          return &use == &arm || found.contains(cast<Instruction>(use.getUser()));
        })) {
      found.insert(each);
      wanted.insert_range(each->operand_values());
    }
  return {found.rbegin(), found.rend()};
}

MutableArrayRef<Use> testsJoinedBy(Instruction &instruction) {
  return instruction.getType()->isIntegerTy(1) &&
                 is_contained({Instruction::And, Instruction::Or}, instruction.getOpcode())
             ? MutableArrayRef(instruction.op_begin(), 2)
             : MutableArrayRef(
                   instruction.op_begin(),
                   match(&instruction, m_LogicalOp()) && instruction.getType()->isIntegerTy(1) ? 1 : 0);
}

bool raisesOnlyFor(const Use &test) {
  return any_of(onlyFor(test),
                [](const Instruction *each) { return mayRaiseFlag(*each) && !comparesBySize(*each); });
}

BasicBlock &whereNeeded(Instruction &operation, const Loop &loop, const DominatorTree &dominators) {
  BasicBlock *own = operation.getParent();
  if (isa<PHINode>(operation) || operation.mayReadOrWriteMemory() ||
      !isSafeToSpeculativelyExecute(&operation))
    return *own;
  BasicBlock *common = nullptr;
  for (const Use &use : operation.uses()) {
    auto *user = cast<Instruction>(use.getUser());
    BasicBlock *block = isa<PHINode>(user) ? cast<PHINode>(user)->getIncomingBlock(use) : user->getParent();
    if (!loop.contains(block))
      return *own;
    common = common ? dominators.findNearestCommonDominator(common, block) : block;
  }
  const auto isDeeper = [&](const Loop *inner) { return inner->contains(common); };
  while (common && common != own && any_of(loop, isDeeper))
    common = dominators[common]->getIDom()->getBlock();
  return common && !runsInEachIteration(*common, loop, dominators) ? *common : *own;
}

bool shiftsByVariable(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  const bool isFunnel = call && is_contained({Intrinsic::fshl, Intrinsic::fshr}, call->getIntrinsicID());
  return (isFunnel || instruction.getOpcode() == Instruction::Shl) &&
         is_contained({16U, 32U}, instruction.getType()->getScalarSizeInBits()) &&
         !isa<Constant>(instruction.getOperand(isFunnel ? 2 : 1));
}

bool computesOnHalves(const Loop &loop) {
  const auto isHalf = [](const Value *value) { return value->getType()->getScalarType()->is16bitFPTy(); };
  return any_of(loop.blocks(), [&](const BasicBlock *block) {
    return any_of(*block, [&](const Instruction &each) {
      return isa<BinaryOperator, CmpInst, FPTruncInst, SIToFPInst, UIToFPInst, FPToSIInst, FPToUIInst,
                 CallInst>(each) &&
             (isHalf(&each) || any_of(each.operand_values(), isHalf));
    });
  });
}

bool discardsResults(const Loop &nest) {
  if (!nest.isInnermost())
    return any_of(nest, [](const Loop *inner) { return discardsResults(*inner); });
  // LLVM puts comparisons by size before a call of libm that is left only for errno.
  const auto callsLibm = [](const Instruction &each) {
    return resolveCall(each).function != MathFunction::None && each.getType()->isFloatingPointTy();
  };
  if (!hasRaisingOperation(nest) &&
      none_of(nest.blocks(), [&](const BasicBlock *block) { return any_of(*block, callsLibm); }))
    return false;
  // A sum that the next iteration may start afresh is not needed for that.
  const auto mayBeReset = [&](const Instruction *each) {
    return isa<PHINode>(each) && each->getParent() == nest.getHeader() &&
           all_of(each->uses(), [&](const Use &use) {
             return (isa<PHINode>(use.getUser()) &&
                     cast<PHINode>(use.getUser())->getParent() != nest.getHeader()) ||
                    (isa<SelectInst>(use.getUser()) && use.getOperandNo() > 0);
           });
  };
  const Instructions needed =
      neededIn(nest, overwrittenStores(nest), [&](const Instruction &user, const Instruction &source) {
        return !(mayBeReset(&user) && mayRaiseFlag(source));
      });
  return isRepeatedInVain(nest) || any_of(nest.blocks(), [&](BasicBlock *block) {
           return any_of(*block, [&](Instruction &each) {
             return (mayRaiseFlag(each) && !needed.contains(&each)) ||
                    (callsLibm(each) && none_of(each.users(), [&](User *user) {
                       return !nest.contains(cast<Instruction>(user)) ||
                              needed.contains(cast<Instruction>(user));
                     }));
           });
         });
}

bool vectorsMayRaiseFlag(const Loop &loop, const DominatorTree &dominators) {
  const auto raises = [](const Instruction *each) { return mayRaiseFlag(*each); };
  if (computesOnHalves(loop) || discardsResults(loop))
    return true;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &each : *block) {
      if (shiftsByVariable(each) && !loop.isLoopInvariant(each.getOperand(isa<CallInst>(each) ? 2 : 1)) &&
          !hasFeature(*block->getParent(), hostTarget.features.vectorShifts))
        return true;
      if (isa<SelectInst>(each) &&
          any_of(drop_begin(each.operands()), [&](const Use &arm) { return any_of(onlyFor(arm), raises); }))
        return true;
      if (any_of(testsJoinedBy(each), [](const Use &test) { return raisesOnlyFor(test); }))
        return true;
      // Vectors convert to unsigned integers by way of signed ones, and run on past an early exit.
      if (mayRaiseFlag(each) &&
          (isa<FPToUIInst>(each) || !loop.getExitingBlock() ||
           !runsInEachIteration(whereNeeded(each, loop, dominators), loop, dominators) ||
           (comparesBySize(each) && !signalsAnyway(cast<FCmpInst>(each)))))
        return true;
    }
  return false;
}

} // namespace looptune
