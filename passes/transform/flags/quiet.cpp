#include "passes/transform/flags/quiet.h"

#include "passes/exactness/float_flags.h"
#include "passes/ir/features.h"
#include "passes/transform/flags/opaque.h"
#include "support/x86.h"

#include <llvm/Analysis/InstructionSimplify.h>
#include <llvm/Analysis/VectorUtils.h>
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
  // The constrained minimum is the library's, which has another rule for zeros. Fast-math flags would be
  // lost.
  if (id == Intrinsic::not_intrinsic ||
      is_contained({Intrinsic::experimental_constrained_maxnum, Intrinsic::experimental_constrained_minnum},
                   id) ||
      (isa<FPMathOperator>(operation) && operation.hasAllowContract() && fuses(*operation.getFunction())))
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
    return isa<Instruction>(value) && value->getType()->isIntOrIntVectorTy(1);
  };
  SetVector<Value *> related(from_range, veils);
  for (std::size_t next = 0; next < related.size(); ++next) {
    auto *each = cast<Instruction>(related[next]);
    for (User *user : each->users())
      if (isCondition(user) || (!isCondition(each) && isa<InsertElementInst, ShuffleVectorInst>(user)))
        related.insert(user);
    for (Value *operand : each->operand_values())
      if (isCondition(operand))
        related.insert(operand);
  }
  SetVector<FCmpInst *> comparisons;
  for (Value *each : related)
    if (comparesBySize(*cast<Instruction>(each)))
      comparisons.insert(cast<FCmpInst>(each));
  return comparisons;
}

void liftVeils(Function &function) {
  const std::vector<LoadInst *> veils = veilsIn(function);
  const bool hasQuietVectors = !veils.empty() && hasFeature(function, x86::quietComparisonFeature);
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

/// The SLP vectoriser computes lanes that it does not use, and x86 those that fill a register. They get the
/// operands of a used lane. A conversion to unsigned integers is constrained too, since x86 makes a signed
/// one.
void repeatUsedLane(Instruction &operation, const APInt &used) {
  const unsigned count = used.getBitWidth();
  const unsigned bits = operation.getOperand(0)->getType()->getScalarSizeInBits();
  const unsigned filled = PowerOf2Ceil(std::max(count, x86::widestPortableVector / bits));
  if (used.isZero() || (used.isAllOnes() && filled == count && !isa<FPToUIInst>(operation)) ||
      !all_of(operandsOf(operation), [](const Value *each) { return each->getType()->isVectorTy(); }))
    return;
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

void quietenUnusedLanes(Function &function) {
  DenseMap<const Value *, APInt> known;
  std::vector<Instruction *> operations;
  for (BasicBlock &block : function)
    for (Instruction &each : reverse(block))
      if (isa<FixedVectorType>(each.getType()) && mayRaiseFlag(each) && !comparesBySize(each) &&
          isa<FixedVectorType>(each.getOperand(0)->getType())) {
        known[&each] = usedLanes(each, known);
        operations.push_back(&each);
      }
  for (Instruction *each : operations)
    repeatUsedLane(*each, known.at(each));
}

} // namespace

bool constrain(Instruction &operation) {
  IRBuilder<> ir(&operation);
  Value *made = constrained(ir, operation, operandsOf(operation), operation.getType());
  if (made)
    replace(operation, made);
  return made != nullptr;
}

void quietenCopies(Module &module, FunctionAnalysisManager &analyses) {
  for (Function &function : module)
    if (function.hasFnAttribute(quietAttribute)) {
      function.removeFnAttr(quietAttribute);
      liftVeils(function);
      quietenUnusedLanes(function);
      analyses.invalidate(function, PreservedAnalyses::none());
    }
}

} // namespace looptune
