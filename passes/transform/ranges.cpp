#include "passes/transform/ranges.h"

#include "support/limits.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr unsigned wordBits = 64;

} // namespace

RangeFinder::RangeFinder(Loop &nest, ScalarEvolution &evolution, Instruction *place)
    : nest_(nest), evolution_(evolution), expander_(evolution_, ""), ir_(place) {}

std::optional<Range> RangeFinder::rangeOfTable(const SCEV *address) {
  const auto *base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(address));
  const auto *table =
      base ? dyn_cast<GlobalVariable>(getUnderlyingObjectAggressive(base->getValue())) : nullptr;
  if (!table || !table->getValueType()->isArrayTy() || table->getValueType()->getArrayNumElements() < 2 ||
      table->isInterposable() || table->isThreadLocal())
    return std::nullopt;
  Value *low = ir_.CreatePtrToInt(ir_.CreateFreeze(const_cast<GlobalVariable *>(table)), ir_.getInt64Ty());
  return Range{
      low, ir_.CreateAdd(low, ir_.getInt64(table->getDataLayout().getTypeAllocSize(table->getValueType())))};
}

std::optional<Range> RangeFinder::rangeOf(const SCEV *expression) {
  conditions_.clear();
  termsLeft_ = mostTermsInAddress;
  const Bounds bounds = bound(expression);
  return bounds ? std::optional(Range{bounds.low, bounds.high, conditions_}) : std::nullopt;
}

Value *RangeFinder::repeatsOf(const Loop &loop, std::vector<Value *> &conditions) {
  const SCEV *count = countOf(loop, conditions);
  return count ? expand(count) : nullptr;
}

Value *RangeFinder::expand(const SCEV *invariant) {
  if (invariant->getExpressionSize() > mostTermsInAddress || !evolution_.isLoopInvariant(invariant, &nest_) ||
      !expander_.isSafeToExpandAt(invariant, &*ir_.GetInsertPoint()))
    return nullptr;
  Value *&value = expanded_[invariant];
  if (!value) {
    value = expander_.expandCodeFor(invariant, invariant->getType(), ir_.GetInsertPoint());
    value = isa<ConstantInt>(value) ? value : ir_.CreateFreeze(value);
  }
  return value;
}

/// An index narrower than its bound, as in `unsigned i < v.size()`, has a count only if it does not wrap.
const SCEV *RangeFinder::countOf(const Loop &loop, std::vector<Value *> &conditions) {
  const SCEV *count = evolution_.getSymbolicMaxBackedgeTakenCount(&loop);
  if (!isa<SCEVCouldNotCompute>(count))
    return count;
  SmallVector<const SCEVPredicate *> assumptions;
  count = evolution_.getPredicatedSymbolicMaxBackedgeTakenCount(&loop, assumptions);
  const auto isKnownBefore = [&](const SCEV *each) { return expand(each) != nullptr; };
  const auto canTest = [&](const SCEVPredicate *assumption) {
    if (const auto *comparison = dyn_cast<SCEVComparePredicate>(assumption))
      return isKnownBefore(comparison->getLHS()) && isKnownBefore(comparison->getRHS());
    const auto *wrap = dyn_cast<SCEVWrapPredicate>(assumption);
    return wrap && wrap->getExpr()->getLoop() == &loop && all_of(wrap->getExpr()->operands(), isKnownBefore);
  };
  if (isa<SCEVCouldNotCompute>(count) || !isKnownBefore(count) || !all_of(assumptions, canTest))
    return nullptr;
  for (const SCEVPredicate *assumption : assumptions)
    conditions.push_back(ir_.CreateNot(expander_.expandCodeForPredicate(assumption, &*ir_.GetInsertPoint())));
  return count;
}

Value *RangeFinder::checked(Intrinsic::ID operation, Value *left, Value *right) {
  Value *pair = ir_.CreateBinaryIntrinsic(operation, left, right);
  conditions_.push_back(ir_.CreateNot(ir_.CreateExtractValue(pair, 1)));
  return ir_.CreateExtractValue(pair, 0);
}

RangeFinder::Bounds RangeFinder::add(Bounds left, Bounds right) {
  if (!left || !right)
    return {};
  return {checked(Intrinsic::sadd_with_overflow, left.low, right.low),
          checked(Intrinsic::sadd_with_overflow, left.high, right.high)};
}

RangeFinder::Bounds RangeFinder::multiply(Bounds left, Bounds right) {
  if (!left || !right)
    return {};
  Bounds product;
  for (Value *one : {left.low, left.high})
    for (Value *other : {right.low, right.high}) {
      Value *corner = checked(Intrinsic::smul_with_overflow, one, other);
      product = product ? Bounds{ir_.CreateBinaryIntrinsic(Intrinsic::smin, product.low, corner),
                                 ir_.CreateBinaryIntrinsic(Intrinsic::smax, product.high, corner)}
                        : Bounds{corner, corner};
    }
  return product;
}

/// A byte or a masked value that indexes a table has bounds whatever the data.
RangeFinder::Bounds RangeFinder::boundByType(const SCEV *expression) {
  constexpr std::uint64_t largestTable = 1 << 20;
  const ConstantRange range = evolution_.getSignedRange(expression);
  if (range.isEmptySet() || range.isSignWrappedSet() || range.isSizeLargerThan(largestTable))
    return {};
  return {ir_.getInt(range.getSignedMin().sext(wordBits)), ir_.getInt(range.getSignedMax().sext(wordBits))};
}

RangeFinder::Bounds RangeFinder::boundExactly(const SCEV *expression, bool isSigned) {
  const unsigned bits = evolution_.getTypeSizeInBits(expression->getType());
  if (Value *value = bits < wordBits ? expand(expression) : nullptr) {
    value = ir_.CreateIntCast(value, ir_.getInt64Ty(), isSigned);
    return {value, value};
  }
  const Bounds bounds = bound(expression);
  if (!bounds || (isSigned && bits == wordBits))
    return bounds;
  const Bounds type{ir_.getInt64(isSigned ? minIntN(bits) : 0),
                    ir_.getInt64(isSigned || bits == wordBits ? maxIntN(bits) : maxUIntN(bits))};
  Value *fits =
      ir_.CreateAnd(ir_.CreateICmpSGE(bounds.low, type.low), ir_.CreateICmpSLE(bounds.high, type.high));
  // A narrow index that wraps, as that of a ring buffer does, still stays within a small table.
  if (bits < wordBits / 2)
    return {ir_.CreateSelect(fits, bounds.low, type.low), ir_.CreateSelect(fits, bounds.high, type.high)};
  conditions_.push_back(fits);
  return bounds;
}

/// Null if there is no bound. In a triangular nest the count is negative where the loop is skipped.
Value *RangeFinder::mostRepeatsOf(const Loop &loop, const SCEV *count) {
  const bool varies = !evolution_.isLoopInvariant(count, &nest_);
  // A loop with no other exit would never end with such a count in 64 bits, so it must have been skipped.
  if (varies && count->getType()->isIntegerTy(wordBits) && count == evolution_.getBackedgeTakenCount(&loop)) {
    const Bounds most = bound(count);
    return most ? ir_.CreateBinaryIntrinsic(Intrinsic::smax, most.high, ir_.getInt64(0)) : nullptr;
  }
  const SCEV *trips = evolution_.getAddExpr(count, evolution_.getOne(count->getType()));
  const auto isEnteredOnlyIf = [&](CmpInst::Predicate predicate) {
    return evolution_.isLoopEntryGuardedByCond(&loop, predicate, trips, evolution_.getZero(trips->getType()));
  };
  const bool byTrips = varies && (isEnteredOnlyIf(ICmpInst::ICMP_NE) || isEnteredOnlyIf(ICmpInst::ICMP_SGT));
  const Bounds most = boundExactly(byTrips ? trips : count, false);
  return most && byTrips ? ir_.CreateSub(most.high, ir_.getInt64(1)) : most.high;
}

RangeFinder::Bounds RangeFinder::boundRecurrence(const SCEVAddRecExpr &recurrence) {
  const Loop *loop = recurrence.getLoop();
  const SCEV *count = recurrence.isAffine() ? countOf(*loop, conditions_) : nullptr;
  if (!count)
    return {};
  const Bounds steps{ir_.getInt64(0), mostRepeatsOf(*loop, count)};
  if (!steps.high)
    return {};
  const Bounds start = bound(recurrence.getStart());
  const Bounds step = bound(recurrence.getStepRecurrence(evolution_));
  if (!evolution_.isLoopInvariant(count, &nest_))
    return tighten(add(start, multiply(steps, step)), recurrence, start, count, steps.high);
  // The usual step is a constant, whose sign says which end moves. That makes the test much shorter.
  if (const auto *constant = step && step.low == step.high ? dyn_cast<ConstantInt>(step.low) : nullptr) {
    Value *reach = checked(Intrinsic::smul_with_overflow, steps.high, step.low);
    return add(start, constant->isNegative() ? Bounds{reach, steps.low} : Bounds{steps.low, reach});
  }
  return add(start, multiply(steps, step));
}

/// In a triangle, the row that starts last is not the longest. Bounds that assume so reach into the next
/// array in memory, so they are cut down to where the rows start and end.
RangeFinder::Bounds RangeFinder::tighten(Bounds loose, const SCEVAddRecExpr &recurrence, Bounds start,
                                         const SCEV *count, Value *mostSteps) {
  if (!loose || evolution_.getTypeSizeInBits(recurrence.getType()) != wordBits)
    return loose;
  std::vector<Value *> others = std::exchange(conditions_, {});
  // With the sign extended, the count of a row that is skipped stays small.
  conditions_.push_back(
      ir_.CreateICmpULE(mostSteps, ir_.getInt64(maxIntN(evolution_.getTypeSizeInBits(count->getType())))));
  const Bounds end = bound(evolution_.getAddExpr(
      recurrence.getStart(), evolution_.getMulExpr(recurrence.getStepRecurrence(evolution_),
                                                   evolution_.getNoopOrSignExtend(count, ir_.getInt64Ty()))));
  Value *holds = ir_.CreateFreeze(ir_.CreateAnd(std::exchange(conditions_, std::move(others))));
  if (!end)
    return loose;
  const auto pick = [&](Intrinsic::ID outer, Intrinsic::ID inner, Value *Bounds::*side) {
    Value *tight = ir_.CreateBinaryIntrinsic(outer, start.*side, end.*side);
    return ir_.CreateSelect(holds, ir_.CreateBinaryIntrinsic(inner, tight, loose.*side), loose.*side);
  };
  return {pick(Intrinsic::smin, Intrinsic::smax, &Bounds::low),
          pick(Intrinsic::smax, Intrinsic::smin, &Bounds::high)};
}

/// Scalar evolution has no signed division, though that keeps the order of its dividends.
RangeFinder::Bounds RangeFinder::boundSignedQuotient(Value &value) {
  const auto *operation = dyn_cast<BinaryOperator>(&value);
  const auto *by = operation ? dyn_cast<ConstantInt>(operation->getOperand(1)) : nullptr;
  if (!by || !by->getValue().isStrictlyPositive() ||
      !(operation->getOpcode() == Instruction::SDiv ||
        (operation->getOpcode() == Instruction::AShr && by->getValue().ult(by->getBitWidth()))))
    return {};
  const Bounds dividend = boundExactly(evolution_.getSCEV(operation->getOperand(0)), true);
  const auto divide = [&](Value *bound) {
    return ir_.CreateBinOp(operation->getOpcode(), bound, ir_.getInt64(by->getZExtValue()));
  };
  return dividend ? Bounds{divide(dividend.low), divide(dividend.high)} : Bounds();
}

RangeFinder::Bounds RangeFinder::boundOperation(const SCEV &operation) {
  const auto fold = [&](function_ref<Bounds(const SCEV *)> boundOperand,
                        function_ref<Bounds(Bounds, Bounds)> combine) {
    Bounds result = boundOperand(operation.operands().front());
    for (const SCEV *operand : drop_begin(operation.operands())) {
      const Bounds next = result ? boundOperand(operand) : Bounds();
      result = next ? combine(result, next) : Bounds();
    }
    return result;
  };
  const auto loosely = [&](const SCEV *operand) { return bound(operand); };
  switch (const SCEVTypes kind = operation.getSCEVType()) {
  case scAddRecExpr:
    return boundRecurrence(cast<SCEVAddRecExpr>(operation));
  case scTruncate:
  case scPtrToInt:
    return bound(operation.operands().front());
  case scZeroExtend:
  case scSignExtend:
    return boundExactly(operation.operands().front(), kind == scSignExtend);
  case scAddExpr:
    return fold(loosely, [&](Bounds left, Bounds right) { return add(left, right); });
  case scMulExpr:
    return fold(loosely, [&](Bounds left, Bounds right) { return multiply(left, right); });
  case scUDivExpr: {
    const auto *divisor = dyn_cast<SCEVConstant>(operation.operands().back());
    const Bounds dividend =
        divisor && !divisor->isZero() ? boundExactly(operation.operands().front(), false) : Bounds();
    Value *by = dividend ? ir_.getInt(divisor->getAPInt().zext(wordBits)) : nullptr;
    return by ? Bounds{ir_.CreateUDiv(dividend.low, by), ir_.CreateUDiv(dividend.high, by)} : Bounds();
  }
  case scUnknown:
    return boundSignedQuotient(*cast<SCEVUnknown>(operation).getValue());
  case scSMaxExpr:
  case scSMinExpr:
  case scUMaxExpr:
  case scUMinExpr: {
    const Intrinsic::ID pick = kind == scSMaxExpr || kind == scUMaxExpr ? Intrinsic::smax : Intrinsic::smin;
    return fold(
        [&](const SCEV *operand) { return boundExactly(operand, kind == scSMaxExpr || kind == scSMinExpr); },
        [&](Bounds left, Bounds right) {
          return Bounds{ir_.CreateBinaryIntrinsic(pick, left.low, right.low),
                        ir_.CreateBinaryIntrinsic(pick, left.high, right.high)};
        });
  }
  default:
    return {};
  }
}

RangeFinder::Bounds RangeFinder::bound(const SCEV *expression) {
  if (evolution_.getTypeSizeInBits(expression->getType()) > wordBits)
    return {};
  if (Value *value = expand(expression)) {
    value = value->getType()->isPointerTy() ? ir_.CreatePtrToInt(value, ir_.getInt64Ty())
                                            : ir_.CreateSExt(value, ir_.getInt64Ty());
    return {value, value};
  }
  if (termsLeft_ == 0)
    return boundByType(expression);
  --termsLeft_;
  const std::size_t known = conditions_.size();
  if (const Bounds bounds = boundOperation(*expression))
    return bounds;
  conditions_.resize(known);
  return boundByType(expression);
}

} // namespace looptune
