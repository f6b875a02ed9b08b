#include "passes/model/ranges.h"

#include "passes/model/access.h"
#include "passes/model/carried.h"
#include "support/limits.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace looptune {
namespace {

using Op = Term::Op;

constexpr unsigned wordBits = 64;

} // namespace

Range bytesAround(const Range &addresses, const Term &first, const Term &end) {
  // With this much room at both ends of the address space, the offsets cannot overflow.
  constexpr std::int64_t highest = (std::int64_t{1} << 62) - 1;
  return {addresses.low + first, addresses.high + end,
          addresses.holds && atMostUnsigned(addresses.low, highest) &&
              atMostUnsigned(addresses.high, highest)};
}

Condition areApart(const Range &one, const Range &other) {
  return one.holds && other.holds && (one.high <= other.low || other.high <= one.low);
}

std::optional<Range> RangeFinder::rangeOfTable(const SCEV *address) {
  const auto *base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(address));
  const auto *table =
      base ? dyn_cast<GlobalVariable>(getUnderlyingObjectAggressive(base->getValue())) : nullptr;
  if (!table || !table->getValueType()->isArrayTy() || table->getValueType()->getArrayNumElements() < 2 ||
      table->isInterposable() || table->isThreadLocal())
    return std::nullopt;
  const Term low = Term::ofSigned(evolution_.getUnknown(const_cast<GlobalVariable *>(table)));
  return Range{low, low + table->getDataLayout().getTypeAllocSize(table->getValueType()).getFixedValue()};
}

std::optional<Range> RangeFinder::rangeOf(const SCEV *expression) {
  holds_ = true;
  termsLeft_ = mostTermsInAddress;
  const Bounds bounds = bound(expression);
  return bounds ? std::optional(Range{bounds.low, bounds.high, holds_}) : std::nullopt;
}

Term RangeFinder::repeatsOf(const Loop &loop, Condition &holds) {
  const SCEV *count = countOf(loop, holds);
  return count ? termOf(count, false) : Term();
}

bool RangeFinder::isKnown(const SCEV *expression) const {
  return expression->getExpressionSize() <= mostTermsInAddress &&
         evolution_.isLoopInvariant(expression, &nest_) && expander_.isSafeToExpandAt(expression, &place_);
}

Term RangeFinder::termOf(const SCEV *expression, bool isSigned) const {
  if (evolution_.getTypeSizeInBits(expression->getType()) > wordBits || !isKnown(expression))
    return {};
  return isSigned ? Term::ofSigned(expression) : Term::ofUnsigned(expression);
}

/// An index narrower than its bound, as in `unsigned i < v.size()`, has a count only if it does not wrap.
const SCEV *RangeFinder::countOf(const Loop &loop, Condition &holds) {
  const SCEV *count = evolution_.getSymbolicMaxBackedgeTakenCount(&loop);
  if (!isa<SCEVCouldNotCompute>(count))
    return count;
  SmallVector<const SCEVPredicate *> assumptions;
  count = evolution_.getPredicatedSymbolicMaxBackedgeTakenCount(&loop, assumptions);
  const auto isKnownBefore = [&](const SCEV *each) { return isKnown(each); };
  const auto canTest = [&](const SCEVPredicate *assumption) {
    if (const auto *comparison = dyn_cast<SCEVComparePredicate>(assumption))
      return isKnownBefore(comparison->getLHS()) && isKnownBefore(comparison->getRHS());
    const auto *wrap = dyn_cast<SCEVWrapPredicate>(assumption);
    return wrap && wrap->getExpr()->getLoop() == &loop && all_of(wrap->getExpr()->operands(), isKnownBefore);
  };
  if (isa<SCEVCouldNotCompute>(count) || !isKnownBefore(count) || !all_of(assumptions, canTest))
    return nullptr;
  for (const SCEVPredicate *assumption : assumptions)
    holds &= Condition::ofAssumption(*assumption);
  return count;
}

Term RangeFinder::checkedSum(const Term &left, const Term &right) {
  holds_ &= !Condition(Term::of(Op::SumOverflows, {left, right}));
  return left + right;
}

Term RangeFinder::checkedProduct(const Term &left, const Term &right) {
  holds_ &= !Condition(Term::of(Op::ProductOverflows, {left, right}));
  return left * right;
}

RangeFinder::Bounds RangeFinder::add(const Bounds &left, const Bounds &right) {
  return left && right ? Bounds{checkedSum(left.low, right.low), checkedSum(left.high, right.high)}
                       : Bounds();
}

RangeFinder::Bounds RangeFinder::multiply(const Bounds &left, const Bounds &right) {
  if (!left || !right)
    return {};
  Bounds product;
  for (const Term &one : {left.low, left.high})
    for (const Term &other : {right.low, right.high}) {
      const Term corner = checkedProduct(one, other);
      product = product ? Bounds{smaller(product.low, corner), larger(product.high, corner)}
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
  return {range.getSignedMin().getSExtValue(), range.getSignedMax().getSExtValue()};
}

RangeFinder::Bounds RangeFinder::boundExactly(const SCEV *expression, bool isSigned) {
  const unsigned bits = evolution_.getTypeSizeInBits(expression->getType());
  if (const Term value = bits < wordBits ? termOf(expression, isSigned) : Term(); value.exists())
    return {value, value};
  // What is not negative reads the same with a sign and without.
  const auto floor = floors_.find(expression);
  isSigned |= floor != floors_.end() && floor->second >= 0;
  const auto raised = [&, least = floor == floors_.end() ? std::nullopt
                                                         : std::optional(floor->second)](const Bounds &own) {
    return own && isSigned && least ? Bounds{larger(own.low, *least), larger(own.high, *least)} : own;
  };
  Bounds bounds = bound(expression);
  if (!bounds || (isSigned && bits == wordBits))
    return raised(bounds);
  const Bounds type{isSigned ? minIntN(bits) : 0,
                    isSigned || bits == wordBits ? maxIntN(bits) : static_cast<std::int64_t>(maxUIntN(bits))};
  const Condition fits = type.low <= bounds.low && bounds.high <= type.high;
  // A narrow index that wraps, as that of a ring buffer does, still stays within a small table.
  if (bits < wordBits / 2)
    return {choose(fits, bounds.low, type.low), choose(fits, bounds.high, type.high)};
  holds_ &= fits;
  return raised(bounds);
}

/// There may be no bound. In a triangular nest the count is negative where the loop is skipped.
Term RangeFinder::mostRepeatsOf(const Loop &loop, const SCEV *count) {
  const bool varies = !evolution_.isLoopInvariant(count, &nest_);
  // A loop with no other exit would never end with such a count in 64 bits, so it must have been skipped.
  if (varies && count->getType()->isIntegerTy(wordBits) && loop.getExitingBlock() &&
      count == evolution_.getBackedgeTakenCount(&loop)) {
    const Bounds most = bound(count);
    return most ? larger(most.high, 0) : Term();
  }
  const SCEV *trips = evolution_.getAddExpr(count, evolution_.getOne(count->getType()));
  const auto isEnteredOnlyIf = [&](CmpInst::Predicate predicate) {
    return evolution_.isLoopEntryGuardedByCond(&loop, predicate, trips, evolution_.getZero(trips->getType()));
  };
  const bool byTrips = varies && (isEnteredOnlyIf(ICmpInst::ICMP_NE) || isEnteredOnlyIf(ICmpInst::ICMP_SGT));
  const Bounds most = boundExactly(byTrips ? trips : count, false);
  return most && byTrips ? most.high - 1 : most.high;
}

RangeFinder::Bounds RangeFinder::boundRecurrence(const SCEVAddRecExpr &recurrence) {
  const Loop *loop = recurrence.getLoop();
  const SCEV *count = recurrence.isAffine() ? countOf(*loop, holds_) : nullptr;
  if (!count)
    return {};
  const Bounds steps{0, mostRepeatsOf(*loop, count)};
  if (!steps.high.exists())
    return {};
  const Bounds start = bound(recurrence.getStart());
  const Bounds step = bound(recurrence.getStepRecurrence(evolution_));
  if (!evolution_.isLoopInvariant(count, &nest_))
    return tighten(add(start, multiply(steps, step)), recurrence, start, count, steps.high);
  // The usual step is a constant, whose sign says which end moves. That makes the test much shorter.
  if (const std::optional<std::int64_t> constant = step.low.constant();
      constant && constant == step.high.constant()) {
    const Term reach = checkedProduct(steps.high, step.low);
    return add(start, *constant < 0 ? Bounds{reach, steps.low} : Bounds{steps.low, reach});
  }
  return add(start, multiply(steps, step));
}

/// In a triangle, the row that starts last is not the longest. Bounds that assume so reach into the next
/// array in memory, so they are cut down to where the rows start and end.
RangeFinder::Bounds RangeFinder::tighten(const Bounds &loose, const SCEVAddRecExpr &recurrence,
                                         const Bounds &start, const SCEV *count, const Term &mostSteps) {
  if (!loose || evolution_.getTypeSizeInBits(recurrence.getType()) != wordBits)
    return loose;
  // With the sign extended, the count of a row that is skipped stays small.
  Condition others = std::exchange(
      holds_, atMostUnsigned(mostSteps, maxIntN(evolution_.getTypeSizeInBits(count->getType()))));
  const Bounds end = bound(evolution_.getAddExpr(
      recurrence.getStart(), evolution_.getMulExpr(recurrence.getStepRecurrence(evolution_),
                                                   evolution_.getNoopOrSignExtend(
                                                       count, Type::getInt64Ty(evolution_.getContext())))));
  const Condition isTight = std::exchange(holds_, std::move(others));
  if (!end)
    return loose;
  return {choose(isTight, larger(smaller(start.low, end.low), loose.low), loose.low),
          choose(isTight, smaller(larger(start.high, end.high), loose.high), loose.high)};
}

RangeFinder::Bounds RangeFinder::boundUnknown(Value &value) {
  if (auto *choice = dyn_cast<SelectInst>(&value))
    return choice->getType()->isIntegerTy() ? boundChoice(*choice) : Bounds();
  if (auto *phi = dyn_cast<PHINode>(&value))
    return boundCounter(*phi);
  if (auto *load = dyn_cast<LoadInst>(&value))
    if (const std::vector<std::int64_t> entries = entriesOfTable(*load); !entries.empty())
      return {std::ranges::min(entries), std::ranges::max(entries)};
  return readAhead_.contains(&value) ? boundElements(cast<LoadInst>(value)) : boundSignedQuotient(value);
}

/// In `x < 0 ? 0 : min(x, last)`, the second arm is not below 0 either.
RangeFinder::Bounds RangeFinder::boundChoice(SelectInst &choice) {
  const Bounds first = bound(evolution_.getSCEV(choice.getTrueValue()));
  const auto outer = floors_;
  const auto *test = dyn_cast<ICmpInst>(choice.getCondition());
  if (const auto *floor = test ? dyn_cast<ConstantInt>(test->getOperand(1)) : nullptr;
      floor && test->getPredicate() == ICmpInst::ICMP_SLT && floor->getBitWidth() <= wordBits) {
    const SCEV *tested = evolution_.getSCEV(test->getOperand(0));
    const unsigned bits = std::min(floor->getBitWidth(), choice.getType()->getIntegerBitWidth());
    if (const Bounds all = boundExactly(tested, true)) {
      holds_ &= minIntN(bits) <= all.low && all.high <= maxIntN(bits);
      floors_[evolution_.getTruncateOrSignExtend(tested, choice.getType())] = floor->getSExtValue();
    }
  }
  const Bounds second = bound(evolution_.getSCEV(choice.getFalseValue()));
  floors_ = outer;
  return first && second ? Bounds{smaller(first.low, second.low), larger(first.high, second.high)} : Bounds();
}

RangeFinder::Bounds RangeFinder::boundCounter(PHINode &phi) {
  const auto loops = nest_.getLoopsInPreorder();
  const auto *const own =
      find_if(loops, [&](const Loop *each) { return each->getHeader() == phi.getParent(); });
  const Loop *loop =
      own != loops.end() && (*own)->isInnermost() && (*own)->isLoopSimplifyForm() ? *own : nullptr;
  const std::optional<std::int64_t> step = loop ? greatestStepOf(phi, *loop) : std::nullopt;
  const SCEV *count = step ? countOf(*loop, holds_) : nullptr;
  const Term repeats = count ? mostRepeatsOf(*loop, count) : Term();
  if (!step || !repeats.exists())
    return {};
  // Values from an earlier iteration are no part of what the condition of a choice is about.
  const auto outer = std::exchange(floors_, decltype(floors_)());
  const Bounds start = bound(evolution_.getSCEV(phi.getIncomingValueForBlock(loop->getLoopPreheader())));
  floors_ = outer;
  return add(start, {0, checkedProduct(repeats, *step)});
}

RangeFinder::Bounds RangeFinder::boundElements(LoadInst &load) {
  const auto *address = dyn_cast<SCEVAddRecExpr>(evolution_.getSCEV(load.getPointerOperand()));
  const SCEV *count = evolution_.getBackedgeTakenCount(&nest_);
  if (!load.getType()->isIntegerTy() || !address || !isKnown(address->getStart()) ||
      isa<SCEVCouldNotCompute>(count) || !allExist({termOf(count), termOf(address->getOperand(1))}))
    return {};
  const auto extreme = [&](Op op) {
    return Term(Term::of({.op = op,
                          .operands = {termOf(address->getOperand(1)), termOf(count, false) + 1},
                          .scev = address->getStart(),
                          .flag = &load}));
  };
  // Each is a loop, which all tests share.
  const auto [least, greatest] =
      elements_.try_emplace(&load, extreme(Op::Least), extreme(Op::Greatest)).first->second;
  return {least, greatest};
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
  const auto divide = [&](const Term &bound) {
    return Term(Term::of(operation->getOpcode() == Instruction::SDiv ? Op::Divide : Op::Shift,
                         {bound, Term(by->getSExtValue())}));
  };
  return dividend ? Bounds{divide(dividend.low), divide(dividend.high)} : Bounds();
}

RangeFinder::Bounds RangeFinder::boundOperation(const SCEV &operation) {
  const auto fold = [&](function_ref<Bounds(const SCEV *)> boundOperand,
                        function_ref<Bounds(const Bounds &, const Bounds &)> combine) {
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
    return fold(loosely, [&](const Bounds &left, const Bounds &right) { return add(left, right); });
  case scMulExpr:
    return fold(loosely, [&](const Bounds &left, const Bounds &right) { return multiply(left, right); });
  case scUDivExpr: {
    const auto *divisor = dyn_cast<SCEVConstant>(operation.operands().back());
    const Bounds dividend =
        divisor && !divisor->isZero() ? boundExactly(operation.operands().front(), false) : Bounds();
    const auto divide = [&](const Term &bound) {
      return Term(Term::of(Op::DivideUnsigned, {bound, Term::ofUnsigned(divisor)}));
    };
    return dividend ? Bounds{divide(dividend.low), divide(dividend.high)} : Bounds();
  }
  case scUnknown:
    return boundUnknown(*cast<SCEVUnknown>(operation).getValue());
  case scSMaxExpr:
  case scSMinExpr:
  case scUMaxExpr:
  case scUMinExpr: {
    const auto pick = kind == scSMaxExpr || kind == scUMaxExpr ? larger : smaller;
    return fold(
        [&](const SCEV *operand) { return boundExactly(operand, kind == scSMaxExpr || kind == scSMinExpr); },
        [&](const Bounds &left, const Bounds &right) {
          return Bounds{pick(left.low, right.low), pick(left.high, right.high)};
        });
  }
  default:
    return {};
  }
}

RangeFinder::Bounds RangeFinder::bound(const SCEV *expression) {
  if (evolution_.getTypeSizeInBits(expression->getType()) > wordBits)
    return {};
  if (const Term value = termOf(expression); value.exists())
    return {value, value};
  if (termsLeft_ == 0)
    return boundByType(expression);
  --termsLeft_;
  const Condition before = holds_;
  if (Bounds bounds = boundOperation(*expression))
    return bounds;
  holds_ = before;
  return boundByType(expression);
}

} // namespace looptune
