#include "passes/model/dependences.h"

#include "passes/source/source_names.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionDivision.h>

#include <numeric>
#include <set>

using namespace llvm;

namespace looptune {

std::string describePair(Instruction &one, Instruction &other, SourceNames &names) {
  const std::string ours = names.of(objectOf(one), "an array");
  const std::string theirs = names.of(objectOf(other), "an array");
  return ours == theirs ? "the accesses to `" + ours + "`" : "`" + ours + "` and `" + theirs + "`";
}

std::string nameOf(const Loop &loop) {
  const DebugLoc &location = loop.getLoopLatch()->getTerminator()->getDebugLoc();
  return location && location.getLine() > 0 ? "the loop at line " + std::to_string(location.getLine())
                                            : "the loop at depth " + std::to_string(loop.getLoopDepth());
}

std::vector<std::string> withConditions(std::string line, const Condition &isSafe, SourceNames &names) {
  std::vector<std::string> lines{std::move(line)};
  for (const std::string &condition : isSafe.describe(names))
    lines.push_back("  if " + condition);
  return lines;
}

DependenceTests::DependenceTests(const Loop &nest, ScalarEvolution &evolution)
    : DependenceTests(nest, evolution, *nest.getLoopPreheader()->getTerminator()) {}

Term DependenceTests::tripsOf(const Loop &loop, Condition &valid) {
  const Term repeats = ranges_.repeatsOf(loop, valid);
  return repeats.exists() ? repeats + 1 : Term();
}

std::optional<Range> DependenceTests::rangeOf(const SCEV *expression) {
  std::optional<Range> range = ranges_.rangeOf(expression);
  if (range)
    holds_ &= range->holds;
  return range;
}

Condition DependenceTests::isLinear(const Access &access) {
  if (!access.linear || !access.linear->assumesNoWrap)
    return access.linear.has_value();
  return doesNotWrap(access.address);
}

Condition DependenceTests::doesNotWrap(const SCEV *value) {
  const std::optional<Range> range = ranges_.rangeOf(value);
  return range ? range->holds : Condition(false);
}

/// Requires that a distance is so small that sums of it cannot overflow.
Term DependenceTests::requireNoOverflow(const Term &distance) {
  constexpr std::int64_t most = std::int64_t{1} << 48;
  holds_ &= atMostUnsigned(distance + most, (2 * most) - 1);
  return distance;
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
      const Term period = ranges_.termOf(step);
      if (!period.exists())
        return false;
      distance.periods.push_back(larger(magnitude(requireNoOverflow(period)), 1));
    } else if (const auto range = rangeOf(evolution_.getAddRecExpr(evolution_.getZero(step->getType()), step,
                                                                   each, SCEV::FlagAnyWrap))) {
      const Term low = requireNoOverflow(range->low);
      const Term high = requireNoOverflow(range->high);
      distance.low = subtracted ? distance.low - high : distance.low + low;
      distance.high = subtracted ? distance.high - low : distance.high + high;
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
std::optional<Condition> DependenceTests::testStrides(const Access &one, const Access &other,
                                                      const Loop &loop, const Term &count) {
  if (!one.linear || !other.linear || !mayBeEqual(strideOf(*one.linear, loop), strideOf(*other.linear, loop)))
    return std::nullopt;
  holds_ = isLinear(one) && isLinear(other);
  if (holds_.isFalse())
    return std::nullopt;
  Term offset = ranges_.termOf(evolution_.getMinusSCEV(one.linear->start, other.linear->start));
  const Term ours = ranges_.termOf(strideOf(*one.linear, loop));
  const Term theirs = ranges_.termOf(strideOf(*other.linear, loop));
  const Term size = ranges_.termOf(evolution_.getUMaxExpr(one.size, other.size));
  Distance distance;
  if (!allExist({offset, ours, theirs, size}) || (one.address == other.address && ours.constant() == 0) ||
      !addSteps(*one.linear, loop, false, distance) || !addSteps(*other.linear, loop, true, distance))
    return Condition(false);
  holds_ &= equal(ours, theirs);
  const Term stride = magnitude(ours);
  // Two numbers this small have a product that fits.
  for (const Term &factor : {stride, count, size})
    holds_ &= atMostUnsigned(factor, INT32_MAX);
  requireNoOverflow(offset);
  Term period;
  for (const Term &each : distance.periods)
    period = period.exists() ? smaller(each, period) : each;
  for (const Term &each : distance.periods)
    holds_ &= equal(each % period, 0);
  if (period.exists())
    offset = offset % period;
  const Term low = distance.low + offset;
  const Term high = distance.high + offset;
  const Term reach = larger(magnitude(low), magnitude(high)) + size;
  const Term span = stride * (count - 1);
  return holds_ && (period.exists() ? reach <= stride && span + reach <= period
                                    : reach <= stride || span + size <= larger(low, 0 - high));
}

/// As in `block[zigzag[i]]`, where no two entries of the constant table are equal.
bool DependenceTests::hasDistinctIndices(const Access &access) const {
  const SCEV *part = access.address;
  std::uint64_t scale = 1;
  while (isa<SCEVAddExpr, SCEVMulExpr, SCEVZeroExtendExpr, SCEVSignExtendExpr>(part)) {
    const auto moving = to_vector(make_filter_range(
        part->operands(), [&](const SCEV *each) { return !evolution_.isLoopInvariant(each, &nest_); }));
    if (moving.size() != 1)
      return false;
    if (isa<SCEVMulExpr>(part)) {
      const auto *factor = dyn_cast<SCEVConstant>(part->operands().front());
      if (part->operands().size() != 2 || !factor || !factor->getAPInt().isIntN(16) || scale != 1 ||
          !part->getType()->isIntegerTy(64))
        return false;
      scale = factor->getAPInt().getZExtValue();
    }
    part = moving.front();
  }
  auto *load = isa<SCEVUnknown>(part) ? dyn_cast<LoadInst>(cast<SCEVUnknown>(part)->getValue()) : nullptr;
  const auto *size = dyn_cast<SCEVConstant>(access.size);
  if (!load || !size || size->getAPInt().ugt(scale) || !nest_.isInnermost() || !nest_.contains(load))
    return false;
  const Access index = Access::of(*load, nest_, evolution_);
  const std::vector<std::int64_t> entries = entriesOfTable(*load);
  return index.isSurelyLinear() && index.direction() != 0 && !entries.empty() &&
         std::set(entries.begin(), entries.end()).size() == entries.size();
}

Condition DependenceTests::notAcross(const Access &one, const Access &other, const Loop &loop,
                                     const Term &count) {
  if (one.address == other.address && one.size == other.size && hasDistinctIndices(one))
    return true;
  const std::optional<Condition> byStrides = testStrides(one, other, loop, count);
  Condition test = byStrides.value_or(false);
  if (!byStrides || !one.linear || !other.linear ||
      strideOf(*one.linear, loop) != strideOf(*other.linear, loop)) {
    test = test || never(one, other);
    for (const auto &[split, whole] : {std::pair(&one, &other), std::pair(&other, &one)})
      test = test || onlyAtFirst(*split, *whole, loop);
  }
  return test.meaning([first = one.instruction, second = other.instruction, &loop](SourceNames &names) {
    return describePair(*first, *second, names) + " do not meet across iterations of " + nameOf(loop);
  });
}

std::optional<DependenceTests::Walk> DependenceTests::walkOf(const Access &access, const Loop &inner) {
  if (!access.linear)
    return std::nullopt;
  const LinearAddress &address = *access.linear;
  holds_ = isLinear(access);
  const SCEV *rest = address.start;
  for (const auto &[each, step] : address.inner)
    if (each != &inner)
      rest = evolution_.getAddExpr(
          rest, evolution_.getAddRecExpr(evolution_.getZero(step->getType()), step, each, SCEV::FlagAnyWrap));
  const std::optional<Range> range = rangeOf(rest);
  const Term size = ranges_.termOf(access.size);
  const Term stride = ranges_.termOf(address.stride);
  const Term step = ranges_.termOf(strideOf(address, inner));
  if (!range || !allExist({size, stride, step}))
    return std::nullopt;
  for (const Term &each : {size, magnitude(stride), magnitude(step)})
    holds_ &= atMostUnsigned(each, INT32_MAX);
  const Term low = requireNoOverflow(range->low);
  const Term end = requireNoOverflow(range->high) + size;
  return holds_.isFalse() ? std::nullopt : std::optional(Walk{low, end, stride, step, holds_});
}

/// A row and a column that both start on the diagonal meet only there, in the loop's first iteration.
Condition DependenceTests::onlyAtFirst(const Access &split, const Access &whole, const Loop &loop) {
  const auto *ours = dyn_cast<SCEVAddRecExpr>(split.address);
  const auto *theirs = dyn_cast<SCEVAddRecExpr>(whole.address);
  if (!ours || !theirs || ours == theirs || ours->getLoop() != &loop || theirs->getLoop() != &loop ||
      ours->getStart() != theirs->getStart())
    return false;
  const auto at = [](Access access, const SCEV *address) {
    access.address = address;
    return access;
  };
  const Condition restIsApart = never(at(split, ours->getPostIncExpr(evolution_)), whole);
  return restIsApart && never(at(split, ours->getStart()), at(whole, theirs->getPostIncExpr(evolution_)));
}

/// Fields of an array of structs, or the two parts of a complex number, have their own places in each period.
Condition DependenceTests::areInterleaved(const Access &one, const Access &other) {
  const auto *ours = dyn_cast<SCEVConstant>(one.size);
  const auto *theirs = dyn_cast<SCEVConstant>(other.size);
  const std::optional<APInt> offset =
      one.linear && other.linear
          ? evolution_.computeConstantDifference(one.linear->start, other.linear->start)
          : std::nullopt;
  if (!offset || !ours || !theirs)
    return false;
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
    return false;
  // The ranges' conditions show that no address wraps.
  holds_ = true;
  if (period == 0 || !rangeOf(one.address) || !rangeOf(other.address))
    return false;
  for (const SCEV *step : steps) {
    const Term bytes = ranges_.termOf(step);
    holds_ &= bytes.exists() ? equal(bytes % period, 0) : Condition(false);
  }
  return holds_;
}

/// Rows are often allocated in turn with other arrays, so each is tested by itself.
Condition DependenceTests::missesRows(const Access &access, const Access::Row &row, const SCEV *rowSize) {
  holds_ = true;
  const Term step = ranges_.termOf(row.table->getOperand(1));
  const Term count = tripsOf(*row.table->getLoop(), holds_);
  const std::optional<Range> ours = rangeOf(access.address);
  const std::optional<Range> theirs = rangeOf(row.offset);
  const Term size = ranges_.termOf(evolution_.getUMaxExpr(access.size, rowSize));
  if (!ranges_.isKnown(row.table->getStart()) || !allExist({step, count, size}) || !ours || !theirs)
    return false;
  holds_ &= atMostUnsigned(size, INT32_MAX);
  for (const Term &bound : {ours->low, ours->high, theirs->low, theirs->high})
    requireNoOverflow(bound);
  return Condition(Term::of({.op = Term::Op::NoRowBetween,
                             .operands = {step, choose(holds_, count, 0), ours->low - (theirs->high + size),
                                          ours->high + size - theirs->low},
                             .scev = row.table->getStart()}));
}

Condition DependenceTests::never(const Access &one, const Access &other) {
  const Meaning words = [first = one.instruction, second = other.instruction](SourceNames &names) {
    return describePair(*first, *second, names) + " never meet";
  };
  if (one.row || other.row) {
    const Access &plain = one.row ? other : one;
    const Access &inRow = one.row ? one : other;
    // Every stage and every loop of a band asks again, and this test is a loop.
    const auto [known, isNew] = rowTests_.try_emplace({plain.address, inRow.address, plain.size, inRow.size});
    if (isNew && inRow.row)
      known->second = missesRows(plain, *inRow.row, inRow.size).meaning(words);
    return known->second;
  }
  const Condition interleaved = areInterleaved(one, other);
  return (interleaved || liesBefore(one, other)).meaning(words);
}

/// All that one touches lies before all that the other does, or the other way round.
Condition DependenceTests::liesBefore(const Access &one, const Access &other) {
  const auto touched = [&](const Access &access) {
    const std::optional<Range> range = ranges_.rangeOf(access.address);
    return range ? range : ranges_.rangeOfTable(access.address);
  };
  const std::optional<Range> ours = one.address == other.address ? std::nullopt : touched(one);
  const std::optional<Range> theirs = ours ? touched(other) : std::nullopt;
  const Term size = ranges_.termOf(evolution_.getUMaxExpr(one.size, other.size));
  if (!ours || !theirs || !size.exists())
    return false;
  return atMostUnsigned(size, INT32_MAX) &&
         areApart(bytesAround(*ours, 0, size), bytesAround(*theirs, 0, size));
}

} // namespace looptune
