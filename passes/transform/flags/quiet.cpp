#include "passes/transform/flags/quiet.h"

#include "passes/exactness/dead_stores.h"
#include "passes/exactness/float_flags.h"
#include "passes/exactness/open_choices.h"
#include "passes/ir/features.h"
#include "passes/model/float_order.h"
#include "passes/transform/flags/opaque.h"
#include "passes/transform/lowering/lowering.h"
#include "support/target/target.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

/// Null if there is no such form. `type` is that of the result, and may have more lanes than the operation's.
Value *constrained(IRBuilder<> &ir, const Instruction &operation, ArrayRef<Value *> operands, Type *type) {
  const Intrinsic::ID id = getConstrainedIntrinsicID(operation);
  // The constrained minimum is the library's, which has another rule for zeros, or is missing. So are 16-bit
  // floats. A contraction would be lost.
  if (id == Intrinsic::not_intrinsic || type->getScalarType()->is16bitFPTy() ||
      operands[0]->getType()->getScalarType()->is16bitFPTy() ||
      is_contained({Intrinsic::experimental_constrained_maxnum, Intrinsic::experimental_constrained_minnum,
                    Intrinsic::experimental_constrained_maximum, Intrinsic::experimental_constrained_minimum},
                   id) ||
      ((isSum(operation) || isProduct(operation)) && fuses(*operation.getFunction())))
    return nullptr;
  ir.setDefaultConstrainedExcept(fp::ebMayTrap);
  ir.setDefaultConstrainedRounding(RoundingMode::NearestTiesToEven);
  if (const auto *comparison = dyn_cast<FCmpInst>(&operation))
    return ir.CreateConstrainedFPCmp(id, comparison->getPredicate(), operands[0], operands[1]);
  SmallVector<Type *, 2> overloads{type};
  if (type != operands[0]->getType())
    overloads.push_back(operands[0]->getType());
  else if (id == Intrinsic::experimental_constrained_ldexp)
    overloads.push_back(operands[1]->getType());
  return ir.CreateConstrainedFPCall(
      Intrinsic::getOrInsertDeclaration(ir.GetInsertBlock()->getModule(), id, overloads), operands);
}

SmallVector<Value *> operandsOf(Instruction &operation) {
  return SmallVector<Value *>(isa<CallInst>(operation) ? cast<CallInst>(operation).args()
                                                       : operation.operands());
}

void replace(Instruction &old, Value *with) {
  old.replaceAllUsesWith(with);
  old.eraseFromParent();
}

/// SSE has no quiet comparison of vectors by size, so the lanes with a NaN compare zeros instead.
Value *compareOrderedLanes(IRBuilder<> &ir, const FCmpInst &comparison) {
  auto *type = cast<VectorType>(comparison.getOperand(0)->getType());
  Value *ordered = ir.CreateFCmpORD(comparison.getOperand(0), comparison.getOperand(1));
  const auto numberOf = [&](Value *operand) {
    return match(operand, m_NonNaN()) ? operand
                                      : ir.CreateSelect(ordered, operand, Constant::getNullValue(type));
  };
  Value *left = numberOf(comparison.getOperand(0));
  Value *holds = ir.CreateFCmp(comparison.getOrderedPredicate(), left, numberOf(comparison.getOperand(1)));
  return CmpInst::isOrdered(comparison.getPredicate()) ? ir.CreateAnd(ordered, holds)
                                                       : ir.CreateOr(ir.CreateNot(ordered), holds);
}

/// The comparisons whose results are combined with a veil. LLVM may have moved either into vectors or phis.
SetVector<FCmpInst *> veiledComparisons(ArrayRef<LoadInst *> veils) {
  const auto isCondition = [](const Value *value) {
    return (isa<Instruction>(value) && value->getType()->isIntOrIntVectorTy(1)) ||
           (isa<ZExtInst, FreezeInst, PHINode, InsertElementInst, ExtractElementInst, ShuffleVectorInst>(
                value) &&
            value->getType()->isIntOrIntVectorTy(CHAR_BIT)) ||
           (isa<BitCastInst>(value) && cast<BitCastInst>(value)->getSrcTy()->isIntOrIntVectorTy() &&
            value->getType()->isIntOrIntVectorTy());
  };
  SetVector<Value *> related(from_range, veils);
  for (std::size_t next = 0; next < related.size(); ++next) {
    auto *each = cast<Instruction>(related[next]);
    for (User *user : each->users())
      if (isCondition(user))
        related.insert(user);
    for (Value *operand : each->operand_values())
      if (isCondition(operand))
        related.insert(operand);
  }
  SetVector<FCmpInst *> comparisons;
  for (Value *each : related)
    if (comparesBySize(*cast<Instruction>(each)) &&
        !cast<FCmpInst>(each)->getOperand(0)->getType()->getScalarType()->is16bitFPTy())
      comparisons.insert(cast<FCmpInst>(each));
  return comparisons;
}

void liftVeils(Function &function) {
  const std::vector<LoadInst *> veils = veilsIn(function);
  const bool hasQuietVectors = !veils.empty() && hasFeature(function, hostTarget.features.quietComparisons);
  for (FCmpInst *comparison : veiledComparisons(veils)) {
    IRBuilder<> ir(comparison);
    replace(*comparison, comparison->getType()->isVectorTy() && !hasQuietVectors
                             ? compareOrderedLanes(ir, *comparison)
                             : ir.CreateConstrainedFPCmp(
                                   Intrinsic::experimental_constrained_fcmp, comparison->getPredicate(),
                                   comparison->getOperand(0), comparison->getOperand(1), "", fp::ebIgnore));
  }
  for (LoadInst *load : veils)
    replaceAndRecursivelySimplify(load, Constant::getNullValue(load->getType()));
  // That leaves the negated ones, since LLVM's simplifier makes no instruction.
  for (Instruction &each : make_early_inc_range(instructions(function)))
    if (Value *condition = nullptr;
        !veils.empty() &&
        match(&each, m_c_SpecificICmp(CmpInst::ICMP_EQ, m_ZExt(m_Value(condition)), m_Zero())) &&
        condition->getType() == each.getType())
      replace(each, IRBuilder<>(&each).CreateNot(condition));
}

/// The lanes of a vector that are used. Any use that is not understood takes all.
APInt usedLanes(const Instruction &vector, DenseMap<const Value *, APInt> &known) {
  const unsigned count = cast<FixedVectorType>(vector.getType())->getNumElements();
  APInt used(count, 0);
  for (const Use &use : vector.uses()) {
    const auto *shuffle = dyn_cast<ShuffleVectorInst>(use.getUser());
    if (std::uint64_t lane = 0;
        match(use.getUser(), m_ExtractElt(m_Value(), m_ConstantInt(lane))) && lane < count) {
      used.setBit(lane);
    } else if (shuffle) {
      for (const int from : shuffle->getShuffleMask())
        if (from >= 0 && static_cast<unsigned>(from) / count == use.getOperandNo())
          used.setBit(from % count);
    } else {
      used |= known.lookup_or(use.getUser(), APInt::getAllOnes(count));
    }
  }
  return used;
}

/// The lanes of the registers that x86 computes the operation in.
unsigned filledLanes(const Instruction &operation, unsigned count) {
  return PowerOf2Ceil(std::max(count, hostTarget.widestPortableVector /
                                          operation.getOperand(0)->getType()->getScalarSizeInBits()));
}

/// The vector operations that may raise a flag in a lane which is not used, users first, with the lanes that
/// are. The SLP vectoriser computes such lanes, and x86 those that fill a register. A conversion to unsigned
/// integers is among them too, since x86 makes a signed one.
MapVector<Instruction *, APInt> operationsWithUnusedLanes(Function &function) {
  DenseMap<const Value *, APInt> known;
  MapVector<Instruction *, APInt> found;
  for (BasicBlock &block : function)
    for (Instruction &each : reverse(block)) {
      const auto *call = dyn_cast<IntrinsicInst>(&each);
      if (!isa<FixedVectorType>(each.getType()) || !mayRaiseFlag(each) || comparesBySize(each) ||
          (call && !isTriviallyVectorizable(call->getIntrinsicID())) ||
          !all_of(operandsOf(each), [](const Value *operand) { return operand->getType()->isVectorTy(); }))
        continue;
      const APInt used = known[&each] = usedLanes(each, known);
      if (!used.isZero() &&
          (!used.isAllOnes() || filledLanes(each, used.getBitWidth()) != used.getBitWidth() ||
           isa<FPToUIInst>(each)))
        found[&each] = used;
    }
  return found;
}

/// x86 fuses only within a block, though it may first join a block to its one predecessor.
bool mayMeetProduct(const Instruction &sum) {
  SmallPtrSet<const BasicBlock *, 4> seen;
  for (const BasicBlock *block = sum.getParent(); block && seen.insert(block).second;
       block = block->getSinglePredecessor())
    if (any_of(*block, isProduct))
      return true;
  return false;
}

/// Gives the unused lanes the operands of a used one.
void repeatUsedLane(Instruction &operation, const APInt &used) {
  if (isSum(operation) && !isRelaxed(operation) && !mayMeetProduct(operation))
    operation.setHasAllowContract(false);
  const unsigned count = used.getBitWidth();
  const unsigned filled = filledLanes(operation, count);
  SmallVector<int> lanes;
  for (unsigned lane = 0; lane < filled; ++lane)
    lanes.push_back(static_cast<int>(used[lane % count] ? lane % count : used.countr_zero()));
  IRBuilder<> ir(&operation);
  SmallVector<Value *> operands = operandsOf(operation);
  for (Value *&operand : operands)
    operand = ir.CreateShuffleVector(operand, lanes);
  if (Value *wide = constrained(ir, operation, operands,
                                FixedVectorType::get(operation.getType()->getScalarType(), filled)))
    replace(operation, ir.CreateShuffleVector(wide, createSequentialMask(0, count, 0)));
}

void repeatUsedLanes(Function &function) {
  MapVector<Instruction *, APInt> operations = operationsWithUnusedLanes(function);
  const DominatorTree dominators(function);
  // The plain build moves what only its last iteration needs out of a loop, and a constrained operation
  // stays.
  for (const LoopInfo loops(dominators); const Loop *loop : loops.getLoopsInPreorder())
    if (loop->isInnermost())
      operations.remove_if([&, needed = neededIn(*loop)](const auto &each) {
        return loop->contains(each.first) && !needed.contains(each.first);
      });
  for (const auto &[operation, used] : operations)
    repeatUsedLane(*operation, used);
}

/// Two to the power of each lane, made through floating point as x86 would. Around an ordinary conversion,
/// the code generator drops what limits the lanes that are not used.
Value *powersOfTwo(IRBuilder<> &ir, Value *exponents) {
  auto *type = cast<VectorType>(exponents->getType());
  VectorType *words = VectorType::get(ir.getInt32Ty(), type);
  const APFloat one(1.0F);
  Value *bits = ir.CreateAdd(
      ir.CreateShl(ir.CreateZExt(exponents, words), APFloat::semanticsPrecision(one.getSemantics()) - 1),
      ConstantInt::get(words, one.bitcastToAPInt()));
  Value *powers = ir.CreateBitCast(bits, VectorType::get(ir.getFloatTy(), type));
  return ir.CreateTrunc(ir.CreateConstrainedFPCast(Intrinsic::experimental_constrained_fptosi, powers, words,
                                                   {}, "", nullptr, std::nullopt, fp::ebMayTrap),
                        type);
}

/// Shifts by at most 16 bits at a time, since 2^31 is invalid as an `int`.
void shiftInSteps(Instruction &shift) {
  constexpr unsigned longestStep = 16;
  IRBuilder<> ir(&shift);
  Value *amount = shift.getOperand(1);
  Value *result = ir.CreateMul(shift.getOperand(0),
                               powersOfTwo(ir, ir.CreateAnd(ir.CreateFreeze(amount), longestStep - 1)));
  if (shift.getType()->getScalarSizeInBits() > longestStep)
    result = ir.CreateSelect(ir.CreateIsNull(ir.CreateAnd(amount, longestStep)), result,
                             ir.CreateShl(result, longestStep));
  replace(shift, result);
}

void shiftLaneByLane(IntrinsicInst &shift) {
  IRBuilder<> ir(&shift);
  Value *result = PoisonValue::get(shift.getType());
  for (unsigned lane = 0; lane < cast<FixedVectorType>(shift.getType())->getNumElements(); ++lane) {
    const auto operands =
        to_vector(map_range(shift.args(), [&](Value *each) { return ir.CreateExtractElement(each, lane); }));
    result = ir.CreateInsertElement(
        result, ir.CreateIntrinsic(operands[0]->getType(), shift.getIntrinsicID(), operands), lane);
  }
  replace(shift, result);
}

void quietenShifts(Function &function) {
  const auto shifts =
      to_vector(make_pointer_range(make_filter_range(instructions(function), [](const Instruction &each) {
        return isa<FixedVectorType>(each.getType()) && shiftsByVariable(each) &&
               !isSplatValue(each.getOperand(isa<CallInst>(each) ? 2 : 1));
      })));
  if (!shifts.empty() && !hasFeature(function, hostTarget.features.vectorShifts))
    for (Instruction *shift : shifts)
      isa<IntrinsicInst>(shift) ? shiftLaneByLane(cast<IntrinsicInst>(*shift)) : shiftInSteps(*shift);
}

/// They would hold whatever was in the register, which may read as a signalling NaN.
void clearUnloadedLanes(Function &function) {
  for (Instruction &each : instructions(function))
    if (auto *load = dyn_cast<IntrinsicInst>(&each);
        load && is_contained({Intrinsic::masked_load, Intrinsic::masked_gather}, load->getIntrinsicID()) &&
        isa<UndefValue>(load->getArgOperand(load->arg_size() - 1)))
      load->setArgOperand(load->arg_size() - 1, Constant::getNullValue(load->getType()));
}

/// LLVM 22 miscompiles a product of shuffled quotients if these are bytes that do not fill a register.
void widenByteDivisions(Function &function) {
  for (Instruction &each : make_early_inc_range(instructions(function))) {
    auto *bytes = dyn_cast<FixedVectorType>(each.getType());
    if (!each.isIntDivRem() || !bytes || !bytes->isIntOrIntVectorTy(CHAR_BIT) ||
        bytes->getPrimitiveSizeInBits() >= hostTarget.widestPortableVector)
      continue;
    IRBuilder<> ir(&each);
    const auto wide = [&](unsigned operand) {
      return ir.CreateIntCast(each.getOperand(operand), bytes->getExtendedType(),
                              is_contained({Instruction::SDiv, Instruction::SRem}, each.getOpcode()));
    };
    Value *dividend = wide(0);
    replace(each,
            ir.CreateTrunc(ir.CreateBinOp(cast<BinaryOperator>(each).getOpcode(), dividend, wide(1)), bytes));
  }
}

} // namespace

bool constrain(Instruction &operation) {
  IRBuilder<> ir(&operation);
  Value *made = constrained(ir, operation, operandsOf(operation), operation.getType());
  if (made)
    replace(operation, made);
  return made != nullptr;
}

bool computesInUnusedLanes(Function &function) {
  return !operationsWithUnusedLanes(function).empty();
}

void quietenCopies(Module &module, FunctionAnalysisManager &analyses) {
  // Under ThinLTO, a function of another file leaves a declaration with its attributes.
  auto defined = make_filter_range(module, [](const Function &each) { return !each.isDeclaration(); });
  for (Function &function : defined)
    if (function.hasFnAttribute(quietAttribute)) {
      function.removeFnAttr(quietAttribute);
      liftVeils(function);
      repeatUsedLanes(function);
      quietenShifts(function);
      clearUnloadedLanes(function);
      widenByteDivisions(function);
      analyses.invalidate(function, PreservedAnalyses::none());
    }
  for (Function &function : defined)
    if (lowerVectors(function))
      analyses.invalidate(function, PreservedAnalyses::none());
}

} // namespace looptune
