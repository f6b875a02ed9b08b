#include "passes/transform/nest/dependences.h"

#include "passes/transform/nest/rows.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionDivision.h>

#include <numeric>

using namespace llvm;

namespace looptune {

DependenceTests::DependenceTests(Loop &nest, ScalarEvolution &evolution)
    : nest_(nest), evolution_(evolution), ranges_(nest, evolution, nest.getLoopPreheader()->getTerminator()),
      ir_(evolution.getContext(), InstSimplifyFolder(evolution.getDataLayout())) {
  ir_.SetInsertPoint(nest.getLoopPreheader()->getTerminator());
}

Value *DependenceTests::all(ArrayRef<Value *> conditions) {
  Value *result = ir_.getTrue();
  for (Value *condition : conditions)
    result = ir_.CreateAnd(result, isa<ConstantInt>(condition) ? condition : ir_.CreateFreeze(condition));
  return result;
}

Value *DependenceTests::tripsOf(const Loop &loop, Value *&valid) {
  std::vector<Value *> conditions{valid};
  Value *repeats = ranges_.repeatsOf(loop, conditions);
  if (!repeats || repeats->getType()->getIntegerBitWidth() > 64)
    return nullptr;
  valid = all(conditions);
  return ir_.CreateAdd(ir_.CreateZExt(repeats, ir_.getInt64Ty()), ir_.getInt64(1));
}

std::optional<Range> DependenceTests::rangeOf(const SCEV *expression) {
  std::optional<Range> range = ranges_.rangeOf(expression);
  if (range)
    append_range(conditions_, range->conditions);
  return range;
}

Value *DependenceTests::isLinear(const Access &access) {
  if (!access.linear || !access.linear->assumesNoWrap)
    return ir_.getInt1(access.linear.has_value());
  const std::optional<Range> range = ranges_.rangeOf(access.address);
  return range ? all(range->conditions) : ir_.getFalse();
}

/// Requires that a distance is so small that sums of it cannot overflow.
Value *DependenceTests::moderate(Value *distance) {
  constexpr std::int64_t most = std::int64_t{1} << 48;
  conditions_.push_back(
      ir_.CreateICmpULT(ir_.CreateAdd(distance, ir_.getInt64(most)), ir_.getInt64(2 * most)));
  return distance;
}

Value *DependenceTests::larger(Value *one, Value *other) {
  return ir_.CreateSelect(ir_.CreateICmpSGT(one, other), one, other);
}

const SCEV *DependenceTests::strideOf(const LinearAddress &address, const Loop &loop) const {
  for (const auto &[inner, step] : address.inner)
    if (inner == &loop)
      return step;
  return &loop == &nest_ ? address.stride : evolution_.getZero(address.stride->getType());
}

/// Whether a step moves between rows while the stride moves along a row. A wrong guess only fails the test.
bool DependenceTests::stepsOver(const SCEV *step, const SCEV *stride) const {
  const auto *inner = dyn_cast<SCEVConstant>(step);
  if (const auto *outer = dyn_cast<SCEVConstant>(stride))
    return !inner || inner->getAPInt().abs().ugt(outer->getAPInt().abs());
  const SCEV *quotient = nullptr;
  const SCEV *remainder = nullptr;
  SCEVDivision::divide(evolution_, step, stride, &quotient, &remainder);
  return step != stride && remainder->isZero();
}

bool DependenceTests::addSteps(const LinearAddress &address, const Loop &loop, bool subtracted,
                               Distance &distance) {
  auto steps = address.inner;
  steps.emplace_back(&nest_, address.stride);
  for (const auto &[each, step] : steps) {
    if (each == &loop || step->isZero())
      continue;
    if (stepsOver(step, strideOf(address, loop))) {
      Value *period = ranges_.expand(step);
      if (!period)
        return false;
      distance.periods.push_back(larger(magnitude(moderate(period)), ir_.getInt64(1)));
    } else if (const auto range = rangeOf(evolution_.getAddRecExpr(evolution_.getZero(step->getType()), step,
                                                                   each, SCEV::FlagAnyWrap))) {
      distance.low = subtracted ? ir_.CreateSub(distance.low, moderate(range->high))
                                : ir_.CreateAdd(distance.low, moderate(range->low));
      distance.high = subtracted ? ir_.CreateSub(distance.high, moderate(range->low))
                                 : ir_.CreateAdd(distance.high, moderate(range->high));
    } else {
      return false;
    }
  }
  return true;
}

/// LLVM may widen one `n` with its sign in one place and without in another.
bool DependenceTests::mayBeEqual(const SCEV *one, const SCEV *other) const {
  return one == other || (!isa<SCEVConstant>(one) && !isa<SCEVConstant>(other) &&
                          !isa<SCEVConstant>(evolution_.getMinusSCEV(one, other)));
}

/// For two accesses with one stride. They never meet if what the other loops add stays within one stride, and
/// `count` strides within the shortest period; or if they are further apart than `count` strides reach.
Value *DependenceTests::testStrides(const Access &one, const Access &other, const Loop &loop, Value *count) {
  if (!one.linear || !other.linear || !mayBeEqual(strideOf(*one.linear, loop), strideOf(*other.linear, loop)))
    return nullptr;
  conditions_ = {isLinear(one), isLinear(other)};
  if (is_contained(conditions_, ir_.getFalse()))
    return nullptr;
  Value *offset = ranges_.expand(evolution_.getMinusSCEV(one.linear->start, other.linear->start));
  Value *stride = ranges_.expand(strideOf(*one.linear, loop));
  Value *theirs = ranges_.expand(strideOf(*other.linear, loop));
  Value *size = ranges_.expand(evolution_.getUMaxExpr(one.size, other.size));
  Distance distance{ir_.getInt64(0), ir_.getInt64(0)};
  if (!offset || !stride || !theirs || !size || (one.address == other.address && stride == ir_.getInt64(0)) ||
      !addSteps(*one.linear, loop, false, distance) || !addSteps(*other.linear, loop, true, distance))
    return ir_.getFalse();
  conditions_.push_back(ir_.CreateICmpEQ(stride, theirs));
  stride = magnitude(stride);
  // Two numbers this small have a product that fits.
  for (Value *factor : {stride, count, size})
    conditions_.push_back(ir_.CreateICmpULE(factor, ir_.getInt64(INT32_MAX)));
  moderate(offset);
  Value *period = nullptr;
  for (Value *each : distance.periods)
    period = period ? ir_.CreateSelect(ir_.CreateICmpSLT(each, period), each, period) : each;
  for (Value *each : distance.periods)
    conditions_.push_back(ir_.CreateIsNull(ir_.CreateSRem(each, period)));
  if (period)
    offset = ir_.CreateSRem(offset, period);
  Value *low = ir_.CreateAdd(distance.low, offset);
  Value *high = ir_.CreateAdd(distance.high, offset);
  Value *reach = ir_.CreateAdd(larger(magnitude(low), magnitude(high)), size);
  Value *fits = ir_.CreateICmpSLE(reach, stride);
  Value *span = ir_.CreateMul(stride, ir_.CreateSub(count, ir_.getInt64(1)));
  conditions_.push_back(period ? ir_.CreateAnd(fits, ir_.CreateICmpSLE(ir_.CreateAdd(span, reach), period))
                               : ir_.CreateOr(fits, ir_.CreateICmpSGE(larger(low, ir_.CreateNeg(high)),
                                                                      ir_.CreateAdd(span, size))));
  return all(conditions_);
}

Value *DependenceTests::notAcross(const Access &one, const Access &other, const Loop &loop, Value *count) {
  Value *test = testStrides(one, other, loop, count);
  if (test && one.linear && other.linear && strideOf(*one.linear, loop) == strideOf(*other.linear, loop))
    return test;
  test = either(test ? test : ir_.getFalse(), never(one, other));
  for (const auto &[split, whole] : {std::pair(&one, &other), std::pair(&other, &one)})
    test = either(test, onlyAtFirst(*split, *whole, loop));
  return test;
}

std::optional<DependenceTests::Walk> DependenceTests::walkOf(const Access &access, const Loop &inner) {
  if (!access.linear)
    return std::nullopt;
  const LinearAddress &address = *access.linear;
  conditions_ = {isLinear(access)};
  const SCEV *rest = address.start;
  for (const auto &[each, step] : address.inner)
    if (each != &inner)
      rest = evolution_.getAddExpr(
          rest, evolution_.getAddRecExpr(evolution_.getZero(step->getType()), step, each, SCEV::FlagAnyWrap));
  const std::optional<Range> range = rangeOf(rest);
  Value *size = ranges_.expand(access.size);
  Value *stride = ranges_.expand(address.stride);
  Value *step = ranges_.expand(strideOf(address, inner));
  if (!range || !size || !stride || !step)
    return std::nullopt;
  for (Value *each : {size, magnitude(stride), magnitude(step)})
    conditions_.push_back(ir_.CreateICmpULE(each, ir_.getInt64(INT32_MAX)));
  Value *low = moderate(range->low);
  Value *end = ir_.CreateAdd(moderate(range->high), size);
  Value *isValid = all(conditions_);
  return isValid == ir_.getFalse() ? std::nullopt : std::optional(Walk{low, end, stride, step, isValid});
}

/// A row and a column that both start on the diagonal meet only there, in the loop's first iteration.
Value *DependenceTests::onlyAtFirst(const Access &split, const Access &whole, const Loop &loop) {
  const auto *ours = dyn_cast<SCEVAddRecExpr>(split.address);
  const auto *theirs = dyn_cast<SCEVAddRecExpr>(whole.address);
  if (!ours || !theirs || ours == theirs || ours->getLoop() != &loop || theirs->getLoop() != &loop ||
      ours->getStart() != theirs->getStart())
    return ir_.getFalse();
  const auto at = [](Access access, const SCEV *address) {
    access.address = address;
    return access;
  };
  Value *restIsApart = never(at(split, ours->getPostIncExpr(evolution_)), whole);
  return all(
      {restIsApart, never(at(split, ours->getStart()), at(whole, theirs->getPostIncExpr(evolution_)))});
}

/// Fields of an array of structs, or the two parts of a complex number, have their own places in each period.
Value *DependenceTests::areInterleaved(const Access &one, const Access &other) {
  const auto *ours = dyn_cast<SCEVConstant>(one.size);
  const auto *theirs = dyn_cast<SCEVConstant>(other.size);
  const std::optional<APInt> offset =
      one.linear && other.linear
          ? evolution_.computeConstantDifference(one.linear->start, other.linear->start)
          : std::nullopt;
  if (!offset || !ours || !theirs)
    return ir_.getFalse();
  SmallVector<const SCEV *> steps;
  for (const LinearAddress *address : {&*one.linear, &*other.linear}) {
    steps.push_back(address->stride);
    append_range(steps, make_second_range(address->inner));
  }
  std::int64_t period = 0;
  for (const SCEV *step : steps)
    if (const auto *constant = dyn_cast<SCEVConstant>(step);
        constant && constant->getAPInt().isSignedIntN(32))
      period = std::gcd(period, constant->getAPInt().getSExtValue());
  const std::int64_t ahead = period == 0 ? 0 : ((offset->getSExtValue() % period) + period) % period;
  if (theirs->getAPInt().ugt(ahead) || ours->getAPInt().ugt(period - ahead) || !offset->isSignedIntN(32))
    return ir_.getFalse();
  // The ranges' conditions show that no address wraps.
  conditions_.clear();
  if (period == 0 || !rangeOf(one.address) || !rangeOf(other.address))
    return ir_.getFalse();
  for (const SCEV *step : steps) {
    Value *bytes = ranges_.expand(step);
    conditions_.push_back(bytes ? ir_.CreateIsNull(ir_.CreateSRem(bytes, ir_.getInt64(period)))
                                : ir_.getFalse());
  }
  return all(conditions_);
}

Value *DependenceTests::missesRows(const Access &access, const NestModel::Row &row, const SCEV *rowSize) {
  Value *valid = ir_.getTrue();
  const Table table{ranges_.expand(row.table->getStart()), ranges_.expand(row.table->getOperand(1)),
                    tripsOf(*row.table->getLoop(), valid)};
  conditions_ = {valid};
  const std::optional<Range> ours = rangeOf(access.address);
  const std::optional<Range> theirs = rangeOf(row.offset);
  Value *size = ranges_.expand(evolution_.getUMaxExpr(access.size, rowSize));
  if (!table.first || !table.step || !table.count || !ours || !theirs || !size)
    return ir_.getFalse();
  conditions_.push_back(ir_.CreateICmpULE(size, ir_.getInt64(INT32_MAX)));
  Value *low = ir_.CreateSub(moderate(ours->low), ir_.CreateAdd(moderate(theirs->high), size));
  Value *high = ir_.CreateSub(ir_.CreateAdd(moderate(ours->high), size), moderate(theirs->low));
  return hasNoRowBetween(ir_, table, ir_.CreateFreeze(low), ir_.CreateFreeze(high), all(conditions_));
}

Value *DependenceTests::never(const Access &one, const Access &other) {
  if (one.row || other.row) {
    const Access &plain = one.row ? other : one;
    const Access &inRow = one.row ? one : other;
    // Every stage and every loop of a band asks again, and this test is a loop.
    const auto [known, isNew] = rowTests_.try_emplace({plain.address, inRow.address, plain.size, inRow.size});
    if (isNew && inRow.row)
      known->second = missesRows(plain, *inRow.row, inRow.size);
    return known->second;
  }
  Value *interleaved = areInterleaved(one, other);
  return either(interleaved, liesBefore(one, other));
}

/// All that one touches lies before all that the other does, or the other way round.
Value *DependenceTests::liesBefore(const Access &one, const Access &other) {
  conditions_.clear();
  const auto touched = [&](const Access &access) {
    const std::optional<Range> range = rangeOf(access.address);
    return range ? range : ranges_.rangeOfTable(access.address);
  };
  const std::optional<Range> ours = one.address == other.address ? std::nullopt : touched(one);
  const std::optional<Range> theirs = ours ? touched(other) : std::nullopt;
  Value *size = ranges_.expand(evolution_.getUMaxExpr(one.size, other.size));
  if (!ours || !theirs || !size)
    return ir_.getFalse();
  conditions_.push_back(ir_.CreateICmpULE(size, ir_.getInt64(INT32_MAX)));
  const auto endsBefore = [&](const Range &first, const Range &second) {
    return ir_.CreateICmpSLE(ir_.CreateAdd(moderate(first.high), size), second.low);
  };
  Value *apart = endsBefore(*ours, *theirs);
  apart = ir_.CreateOr(apart, endsBefore(*theirs, *ours));
  conditions_.push_back(apart);
  return all(conditions_);
}

} // namespace looptune
