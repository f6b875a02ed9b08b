#include "daemon/search/space.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace looptune {
namespace {

using Switch = Settings::Switch;
using Unroll = Settings::Unroll;

constexpr unsigned widestWidth = 64;
constexpr unsigned mostInterleave = 16;
constexpr unsigned mostUnroll = 32;

/// Without `unroll(disable)` LLVM unrolls the vector loop and its remainder further, at run time.
Settings vector(unsigned width, unsigned interleave, bool rolled = false) {
  return {.width = width, .interleave = interleave, .unroll = rolled ? Unroll::Off : Unroll::Unset};
}

Settings scalar(unsigned unroll) {
  return {.vectorize = Switch::Off,
          .interleave = 1,
          .unroll = unroll == 1 ? Unroll::Off : Unroll::Unset,
          .unrollCount = unroll == 1 ? 0 : unroll};
}

Settings unrolled(unsigned count) {
  return count == 1 ? Settings{.unroll = Unroll::Off} : Settings{.unrollCount = count};
}

unsigned stepOf(const Settings &hint) {
  std::uint64_t step = 1;
  for (const unsigned factor : {hint.width, hint.interleave, hint.unrollCount, hint.jam})
    step = std::min<std::uint64_t>(step * std::max(factor, 1U), INT32_MAX);
  return step;
}

} // namespace

Space::Space(const wire::LoopStudy &study, const v1::Effect &byDefault, const Settings &written,
             double tripCount, Leave leave)
    : study_(study), model_(study.model()), cost_(study.cost()), byDefault_(byDefault), written_(written),
      trips_(tripCount), leave_(leave) {}

bool Space::mayVectorize() const {
  return model_.innermost() && (model_.reorders().empty() || leave_.reassoc) &&
         std::ranges::none_of(model_.recurrences(), [](const v1::LoopModel::Recurrence &each) {
           return each.kind() == v1::LoopModel::Recurrence::CHAIN;
         });
}

/// LLVM gave a reason that forcing may not overcome.
bool Space::looksBlocked() const {
  return std::ranges::any_of(byDefault_.obstacles(), [](const std::string &reason) {
    return reason.find("cost-model") == std::string::npos &&
           reason.find("floating-point") == std::string::npos && reason.find("disabled") == std::string::npos;
  });
}

unsigned Space::naturalWidth() const {
  const unsigned lanes = std::bit_floor(cost_.register_bits() / std::max(cost_.widest_bits(), 8U));
  return std::max(std::min(lanes, std::bit_floor(static_cast<unsigned>(std::min(trips_, 64.0)))), 2U);
}

double Space::costPerElement(unsigned width) const {
  return cost_.at_width(std::min(std::countr_zero(width), cost_.at_width_size() - 1)) / width;
}

bool Space::isWorthTiming(const Settings &hint) const {
  // Past these a body overflows the decoded-instruction cache of any CPU, and is slow to compile.
  constexpr double costliestBody = 700;
  constexpr double costliestScalarBody = 1200;
  const unsigned width = std::max(hint.width, 1U);
  const unsigned step = stepOf(hint);
  if (hint.jam > 0 || !model_.innermost())
    return step <= trips_ && step * cost_.instructions() <= 2 * costliestScalarBody;
  if (hint.predicate == Switch::On ? step > 2 * trips_ || !cost_.maskable() : step > trips_)
    return false;
  if (width == 1)
    return step == 1 || step * cost_.instructions() <= costliestScalarBody;
  if (width == naturalWidth() && step == width)
    return true;
  // Each interleaved part has accumulators of its own, which must stay in registers.
  const unsigned carried = cost_.carried_bits() * width * std::max(hint.interleave, 1U);
  return costPerElement(width) * step <= costliestBody &&
         carried <= cost_.registers() * cost_.register_bits();
}

void Space::addVectorOpening(List &list) const {
  const unsigned natural = naturalWidth();
  if (looksBlocked()) {
    list.push_back(vector(natural, 1));
    if (std::ranges::count_if(model_.slices(), &v1::LoopModel::Slice::stored) > 1)
      list.push_back({.distribute = Switch::On});
    return;
  }
  // From half a register of the widest elements to two of the narrowest, nearest to the natural width first.
  const unsigned widest = std::clamp(2 * cost_.register_bits() / std::max(cost_.narrowest_bits(), 8U),
                                     4 * natural, widestWidth * 4);
  std::vector<unsigned> widths{natural, natural / 2};
  for (unsigned width = 2 * natural; width <= std::min(widest, widestWidth); width *= 2)
    widths.push_back(width);
  const bool isShort =
      trips_ < 16.0 * std::max(byDefault_.width(), natural) * std::max(byDefault_.interleave(), 1U);
  // On a short loop a narrow width may win by leaving less of a remainder.
  for (unsigned width = natural / 4; isShort && width >= 4; width /= 2)
    if (std::fmod(trips_, width) < std::fmod(trips_, 2 * width))
      widths.push_back(width);
  for (const unsigned width : widths) {
    if (width < 2 || (width < natural && !isShort && costPerElement(width) > 1.5 * costPerElement(natural)))
      continue;
    if (isShort || width >= natural)
      list.push_back(vector(width, 1, isShort || study_.unrolled_early()));
    // Unrolled at run time, a short loop may be all remainder, or have none.
    if (isShort && !study_.unrolled_early())
      list.push_back(vector(width, 1));
    for (const unsigned interleave : {4U, 2U})
      if (const Settings hint = vector(width, interleave);
          isWorthTiming(hint) && (!isShort || std::fmod(trips_, width * interleave) < trips_ / 4)) {
        list.push_back(hint);
        break;
      }
  }
  if (isShort && std::fmod(trips_, natural) > 0)
    list.push_back({.width = natural, .interleave = 1, .predicate = Switch::On});
}

void Space::addScalarOpening(List &list) const {
  if (byDefault_.width() > 1) {
    // Vector code loses to scalar where it gathers, scatters, masks or barely starts.
    const bool awkward = std::ranges::any_of(model_.slices(), [](const v1::LoopModel::Slice &slice) {
      return slice.conditional() || slice.pattern() == v1::LoopModel::Slice::INDEXED ||
             (slice.pattern() == v1::LoopModel::Slice::STRIDED && slice.stride() != "1");
    });
    if (awkward || trips_ < 2 * byDefault_.width() ||
        costPerElement(1) < 2 * costPerElement(byDefault_.width()))
      list.push_back(scalar(trips_ < 8 ? 1 : 4));
    if (!mayVectorize())
      list.insert(list.end(), {{.interleave = 1}, {.interleave = 2}, {.interleave = 8}});
    return;
  }
  for (const unsigned count : {1U, 2U, 4U, 8U})
    if (count != std::max(byDefault_.unroll(), 1U) || byDefault_.fully_unrolled())
      list.push_back(unrolled(count));
  if (byDefault_.interleave() > 1)
    list.push_back({.interleave = 1});
}

std::vector<Settings> Space::opening() const {
  constexpr std::uint64_t longestFullUnroll = 128;
  List list;
  if (written_ != Settings{} && !written_.ivdep)
    list.emplace_back();
  if (model_.innermost()) {
    if (mayVectorize())
      addVectorOpening(list);
    addScalarOpening(list);
  } else {
    list.push_back(unrolled(byDefault_.fully_unrolled() ? 1 : 2));
  }
  if (const std::uint64_t trips = model_.constant_trip_count(); trips > 0 && trips <= longestFullUnroll &&
                                                                trips * cost_.instructions() < 4000 &&
                                                                !byDefault_.fully_unrolled())
    list.push_back({.unroll = Unroll::Full});
  if (leave_.ivdep && mayVectorize())
    std::ranges::copy(glance(true), std::back_inserter(list));
  return finish(list);
}

std::vector<Settings> Space::around(const Settings &hint) const {
  List list;
  const auto vary = [&](unsigned Settings::*member, unsigned value, unsigned least, unsigned most) {
    if (value >= least && value <= most)
      list.emplace_back(hint).*member = value;
  };
  const auto varyCount = [&](unsigned Settings::*member) {
    const unsigned count = hint.*member;
    for (const unsigned value : {count * 2, count / 2, count * 3 / 2, count * 3 / 4})
      vary(member, value, 2, mostUnroll);
    // A count that divides a short trip count leaves no remainder.
    const auto trips = static_cast<unsigned>(std::min(trips_, 1e6));
    for (unsigned value = count + 1; value < 2 * count && trips <= 128; ++value)
      if (trips % value == 0)
        vary(member, value, 2, mostUnroll);
  };
  if (hint.vectorize == Switch::Off && hint.unrollCount > 0)
    list.push_back(scalar(1));
  if (hint.jam > 0) {
    varyCount(&Settings::jam);
  } else if (hint.width > 1) {
    const unsigned interleave = std::max(hint.interleave, 1U);
    vary(&Settings::interleave, interleave * 2, 1, mostInterleave);
    vary(&Settings::interleave, interleave / 2, 1, mostInterleave);
    vary(&Settings::width, hint.width * 2, 2, widestWidth);
    vary(&Settings::width, hint.width / 2, 2, widestWidth);
    if (hint.unrollCount > 0) {
      varyCount(&Settings::unrollCount);
    } else {
      list.emplace_back(hint).unroll = hint.unroll == Unroll::Off ? Unroll::Unset : Unroll::Off;
      // Unrolling after vectorisation, by a count that interleaving cannot have.
      const auto vectorTrips = static_cast<unsigned>(std::min(trips_, 1e6)) / stepOf(hint);
      if (hint.predicate != Switch::On && vectorTrips >= 2 && vectorTrips <= 12) {
        list.emplace_back(hint).unroll = Unroll::Unset;
        list.back().unrollCount = vectorTrips % 3 == 0 ? 3 : 2;
      }
    }
    if (std::fmod(trips_, stepOf(hint)) > trips_ / 16 && hint.predicate != Switch::On)
      list.emplace_back(hint).predicate = Switch::On;
  } else if (hint.unrollCount > 0) {
    varyCount(&Settings::unrollCount);
  } else if (hint.distribute == Switch::On) {
    list.emplace_back(hint).width = mayVectorize() ? naturalWidth() : 0;
  } else if (hint == Settings{} && byDefault_.width() > 1 && mayVectorize()) {
    return around(vector(byDefault_.width(), byDefault_.interleave()));
  }
  return finish(list);
}

std::vector<Settings> Space::whole() const {
  List list;
  for (const unsigned count : {1U, 2U, 3U, 4U, 6U, 8U, 12U, 16U}) {
    list.push_back(unrolled(count));
    if (model_.innermost())
      list.push_back(scalar(count));
  }
  if (model_.constant_trip_count() > 0)
    list.push_back({.unroll = Unroll::Full});
  if (!model_.innermost())
    return finish(list, false);
  list.push_back({.distribute = Switch::On});
  if (mayVectorize())
    list.push_back({.vectorize = Switch::On});
  for (unsigned width = 1; width <= (mayVectorize() ? widestWidth : 1); width *= 2) {
    for (unsigned interleave = 1; interleave <= mostInterleave; interleave *= 2) {
      list.insert(list.end(), {vector(width, interleave), vector(width, interleave, true)});
      if (leave_.ivdep)
        list.push_back({.ivdep = true, .width = width, .interleave = interleave});
    }
    if (width > 1)
      list.insert(list.end(), {{.width = width, .interleave = 1, .predicate = Switch::On},
                               {.width = width, .interleave = 1, .unrollCount = 2},
                               {.width = width, .interleave = 1, .unrollCount = 3},
                               {.width = width, .distribute = Switch::On}});
  }
  return finish(list, false);
}

std::vector<Settings> Space::glance(bool ivdep) const {
  List list;
  if (mayVectorize())
    for (const unsigned interleave : {8U, 4U, 2U, 1U})
      if (const Settings hint{.ivdep = ivdep, .width = naturalWidth(), .interleave = interleave};
          isWorthTiming(hint) &&
          (interleave == 1 || (list.empty() && (interleave < 8 || !model_.reorders().empty()))))
        list.push_back(hint);
  return finish(list);
}

std::vector<Settings> Space::jams() const {
  return finish({{.jam = 8}, {.jam = 4}, {.jam = 2}});
}

Space::List Space::finish(const List &list, bool prune) const {
  List out;
  for (Settings hint : list) {
    if (written_.ivdep && model_.innermost()) {
      hint.ivdep = true;
      hint.width = hint.vectorize == Switch::Off ? 1 : hint.width;
      hint.vectorize = Switch::Unset;
    }
    if ((!prune || isWorthTiming(hint)) && std::ranges::find(out, hint) == out.end())
      out.push_back(hint);
  }
  return out;
}

} // namespace looptune
