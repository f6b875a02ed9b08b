#include "passes/hint/candidates.h"

#include <cmath>
#include <set>

namespace looptune {
namespace {

using Switch = Settings::Switch;
using Unroll = Settings::Unroll;

/// Larger bodies overflow the decoded-instruction cache of any CPU, and are slow to compile.
constexpr double costliestVectorBody = 700;
constexpr double costliestScalarBody = 1200;
constexpr std::uint64_t costliestFullUnroll = 4000;
constexpr unsigned mostUnroll = 32;
/// Up to this trip count, it pays to unroll fully or to leave no remainder.
constexpr unsigned shortLoop = 128;

/// Without `unroll(disable)` LLVM unrolls the vector loop and its remainder further, at run time.
Settings vector(unsigned width, unsigned interleave, bool rolled = false) {
  return {.width = width, .interleave = interleave, .unroll = rolled ? Unroll::Off : Unroll::Unset};
}

Settings unrolled(unsigned count) {
  return count == 1 ? Settings{.unroll = Unroll::Off} : Settings{.unrollCount = count};
}

Settings scalar(unsigned unroll) {
  Settings hint = unrolled(unroll);
  hint.vectorize = Switch::Off;
  hint.interleave = 1;
  return hint;
}

void vary(const Settings &hint, unsigned Settings::*member, std::initializer_list<unsigned> values,
          unsigned least, unsigned most, SettingsList &list) {
  for (const unsigned value : values)
    if (value >= least && value <= most)
      list.emplace_back(hint).*member = value;
}

void varyCount(const LoopFacts &loop, const Settings &hint, unsigned Settings::*member, SettingsList &list) {
  const unsigned count = hint.*member;
  vary(hint, member, {count * 2, count / 2, count * 3 / 2, count * 3 / 4}, 2, mostUnroll, list);
  // A count that divides a short trip count leaves no remainder.
  for (unsigned value = count + 1; value < 2 * count && std::floor(loop.trips) <= shortLoop; ++value)
    if (static_cast<unsigned>(loop.trips) % value == 0)
      vary(hint, member, {value}, 2, mostUnroll, list);
}

/// Any constant divisor or flag saves work. A count must be short enough to unroll, and a stride to shuffle.
bool gainsAsConstant(const Invariant &invariant, std::int64_t value) {
  constexpr std::int64_t longestCount = 32;
  constexpr std::int64_t longestStride = 16;
  if (invariant.role == Invariant::Role::Count)
    return value >= 0 && value <= longestCount;
  return invariant.role != Invariant::Role::Stride || (value >= -longestStride && value <= longestStride);
}

/// The cases that cover what the workloads gave these invariants. Empty if that takes too many copies.
ValueCases casesFor(const LoopFacts &loop, const std::set<Invariant> &invariants) {
  constexpr std::size_t mostCopies = 3;
  std::set<ValueCase> all;
  for (const auto &seen : loop.seenValues) {
    ValueCases cases{{}};
    for (const auto &[invariant, values] : seen) {
      if (!invariants.contains(invariant) || cases.size() > mostCopies)
        continue;
      ValueCases wider;
      for (const std::int64_t value : values)
        for (const ValueCase &each : cases)
          if (gainsAsConstant(invariant, value))
            wider.emplace_back(each).emplace(invariant, value);
      if (!wider.empty())
        cases = std::move(wider);
    }
    all.insert(cases.begin(), cases.end());
  }
  all.erase(ValueCase());
  return all.size() > mostCopies ? ValueCases() : ValueCases(all.begin(), all.end());
}

} // namespace

unsigned stepOf(const Settings &hint) {
  std::uint64_t step = 1;
  for (const HintKind &kind : hintKinds())
    if (kind.isCount() && !kind.isGuard())
      step = std::min<std::uint64_t>(step * std::max(kind.valueIn(hint), 1U), INT32_MAX);
  return step;
}

std::vector<unsigned> vectorWidths(const LoopFacts &loop) {
  std::vector<unsigned> widths;
  for (unsigned width = 2; width <= widestWidth && loop.mayVectorize(); width *= 2)
    widths.push_back(width);
  return widths;
}

const char *whyNotTimed(const LoopFacts &loop, const Settings &hint) {
  constexpr const char *tooLarge = "its body would be too large";
  const unsigned step = stepOf(hint);
  double longestStep = 1;
  for (const HintKind &kind : hintKinds())
    if (kind.isAskedIn(hint)) {
      if (const char *lack = kind.needs ? kind.needs(loop) : nullptr)
        return lack;
      longestStep = std::max(longestStep, kind.longestStep);
    }
  if (step > longestStep * loop.trips)
    return "one step of it is longer than the loop";
  if (hint.jam > 0 || !loop.innermost)
    return step * loop.instructions > 2 * costliestScalarBody ? tooLarge : nullptr;
  if (hint.width <= 1)
    return step > 1 && step * loop.instructions > costliestScalarBody ? tooLarge : nullptr;
  if (hint.width == loop.naturalWidth() && step == hint.width)
    return nullptr;
  // Each interleaved part has accumulators of its own.
  if (loop.carriedBits * hint.width * std::max(hint.interleave, 1U) > loop.registers * loop.registerBits)
    return "its accumulators would not fit in registers";
  return step > loop.width && loop.costPerElement(hint.width) * step > costliestVectorBody ? tooLarge
                                                                                           : nullptr;
}

SettingsList forcedVectorizations(const LoopFacts &loop, bool ivdep) {
  SettingsList list;
  // Only a floating-point chain is slow enough to need eight accumulators.
  for (unsigned interleave = loop.vectorizingReorders ? 8 : 4; interleave > 0 && loop.mayVectorize();
       interleave /= 2)
    if (const Settings hint{.ivdep = ivdep, .width = loop.naturalWidth(), .interleave = interleave};
        !whyNotTimed(loop, hint) && (interleave == 1 || list.empty()))
      list.push_back(hint);
  return list;
}

void openWidths(const LoopFacts &loop, SettingsList &list) {
  // On a long loop, a narrow width that costs this much more for each element cannot win.
  constexpr double hopelessCost = 1.5;
  const unsigned natural = loop.naturalWidth();
  if (loop.mayVectorize() && loop.blocked)
    list.push_back(vector(natural, 1));
  if (!loop.mayVectorize() || loop.blocked)
    return;
  // From half a register of the widest elements to two of the narrowest, nearest to the natural width first.
  const unsigned widest = std::max(2 * loop.registerBits / std::max(loop.narrowestBits, 8U), 4 * natural);
  std::vector<unsigned> widths{natural, natural / 2};
  for (unsigned width = 2 * natural; width <= std::min(widest, widestWidth); width *= 2)
    widths.push_back(width);
  const bool isShort = loop.isShort();
  // On a short loop a narrow width may win by leaving less of a remainder.
  for (unsigned width = natural / 4; isShort && width >= 4; width /= 2)
    if (std::fmod(loop.trips, width) < std::fmod(loop.trips, 2 * width))
      widths.push_back(width);
  for (const unsigned width : widths) {
    if (width < 2 || (width < natural && !isShort &&
                      loop.costPerElement(width) > hopelessCost * loop.costPerElement(natural)))
      continue;
    if (isShort || width >= natural)
      list.push_back(vector(width, 1, isShort || loop.unrolledEarly));
    for (const unsigned interleave : {4U, 2U})
      if (const Settings hint = vector(width, interleave);
          !whyNotTimed(loop, hint) && (!isShort || std::fmod(loop.trips, stepOf(hint)) < loop.trips / 4)) {
        list.push_back(hint);
        break;
      }
  }
}

void aroundWidth(const LoopFacts &loop, const Settings &hint, SettingsList &list) {
  constexpr double fewSteps = 12;
  if (hint.width <= 1)
    return;
  const unsigned interleave = std::max(hint.interleave, 1U);
  vary(hint, &Settings::interleave, {interleave * 2, interleave / 2}, 1, mostInterleave, list);
  vary(hint, &Settings::width, {hint.width * 2, hint.width / 2}, 2, widestWidth, list);
  if (hint.unrollCount > 0)
    return;
  list.emplace_back(hint).unroll = hint.unroll == Unroll::Off ? Unroll::Unset : Unroll::Off;
  // Unrolling after vectorisation can take a count that interleaving cannot.
  if (const double steps = std::floor(loop.trips / stepOf(hint)); steps >= 2 && steps <= fewSteps) {
    list.emplace_back(hint).unroll = Unroll::Unset;
    list.back().unrollCount = std::fmod(steps, 3) == 0 ? 3 : 2;
  }
}

void wholeWidths(const LoopFacts &loop, SettingsList &list) {
  if (loop.mayVectorize())
    list.push_back({.vectorize = Switch::On});
  for (unsigned width = 1; loop.innermost && width <= (loop.mayVectorize() ? widestWidth : 1); width *= 2)
    for (unsigned interleave = 1; interleave <= mostInterleave; interleave *= 2)
      list.insert(list.end(), {vector(width, interleave), vector(width, interleave, true)});
}

void openInterleaveCounts(const LoopFacts &loop, SettingsList &list) {
  if (loop.innermost && loop.width > 1 && !loop.mayVectorize())
    list.insert(list.end(), {{.interleave = 1}, {.interleave = 2}, {.interleave = 8}});
  else if (loop.innermost && loop.width <= 1 && loop.interleave > 1)
    list.push_back({.interleave = 1});
}

void openIvdep(const LoopFacts &loop, SettingsList &list) {
  if (loop.permissions.ivdep)
    std::ranges::copy(forcedVectorizations(loop, true), std::back_inserter(list));
}

void wholeIvdep(const LoopFacts &loop, SettingsList &list) {
  SettingsList plain;
  wholeWidths(loop, plain);
  for (const Settings &hint : plain)
    if (loop.permissions.ivdep && hint.width > 0 && hint.unroll == Unroll::Unset)
      list.emplace_back(hint).ivdep = true;
}

void openFullUnroll(const LoopFacts &loop, SettingsList &list) {
  if (loop.constantTrips > 0 && loop.constantTrips <= shortLoop && !loop.fullyUnrolled &&
      loop.constantTrips * loop.instructions < costliestFullUnroll)
    list.push_back({.unroll = Unroll::Full});
}

void openUnrollCounts(const LoopFacts &loop, SettingsList &list) {
  if (!loop.innermost) {
    list.push_back(unrolled(loop.fullyUnrolled ? 1 : 2));
  } else if (loop.width <= 1) {
    for (const unsigned count : {1U, 2U, 4U, 8U})
      if (count != std::max(loop.unroll, 1U) || loop.fullyUnrolled)
        list.push_back(unrolled(count));
  } else if (loop.hasAwkwardAccess || loop.trips < 2 * loop.width ||
             loop.costPerElement(1) < 2 * loop.costPerElement(loop.width)) {
    // Vector code loses to scalar where it gathers, scatters, masks or barely starts.
    list.push_back(scalar(loop.trips < 8 || whyNotTimed(loop, scalar(4)) ? 1 : 4));
  }
}

void aroundUnrollCount(const LoopFacts &loop, const Settings &hint, SettingsList &list) {
  if (hint.vectorize == Switch::Off && hint.unrollCount > 0)
    list.push_back(scalar(1));
  if (hint.jam == 0)
    varyCount(loop, hint, &Settings::unrollCount, list);
}

void wholeUnrollCounts(const LoopFacts &loop, SettingsList &list) {
  for (const unsigned count : {1U, 2U, 3U, 4U, 6U, 8U, 12U, 16U}) {
    list.push_back(unrolled(count));
    if (loop.innermost)
      list.push_back(scalar(count));
  }
  if (loop.constantTrips > 0)
    list.push_back({.unroll = Unroll::Full});
  for (const unsigned width : vectorWidths(loop))
    for (const unsigned count : {2U, 3U})
      list.push_back({.width = width, .interleave = 1, .unrollCount = count});
}

void aroundJam(const LoopFacts &loop, const Settings &hint, SettingsList &list) {
  varyCount(loop, hint, &Settings::jam, list);
}

void openValues(const LoopFacts &loop, SettingsList &list) {
  constexpr std::size_t mostAlternatives = 4;
  std::set<Invariant> all;
  for (const auto &seen : loop.seenValues)
    for (const auto &[invariant, values] : seen)
      all.insert(invariant);
  const auto offer = [&](const std::set<Invariant> &invariants) {
    if (const Settings hint{.values = casesFor(loop, invariants)};
        !hint.values.empty() && list.size() < mostAlternatives && std::ranges::count(list, hint) == 0)
      list.push_back(hint);
  };
  offer(all);
  for (const Invariant &each : all)
    offer({each});
}

} // namespace looptune
