// A *switching copy* of a program holds all the variants of its hot nests, takes turns among them as it runs,
// and times each turn. These are the layouts that its code, its runtime and `looptune` share.
//
// A nest's calls are counted, and cut into *turns*: single calls at first, and later ever longer runs of
// them. Each turn goes to one *arm*. Arm 0 is the nest as it was. With each run of the program the arms
// rotate, so after as many runs as there are arms, every call has been timed under every arm.
#pragma once

#include "support/target/target.h"

#include <bit>

namespace looptune::switching {

/// It names the file that the runtime maps: a Header, and then a Nest for each slot.
constexpr const char *fileVariable = "LOOPTUNE_SWITCHING";

constexpr unsigned mostArms = 8;
constexpr unsigned mostSlots = modelsPerFamily / mostArms;

/// A lock gives an arm its hints as those for a model of CPU, of a family that no CPU has.
constexpr unsigned firstModel = modelNumber(999, 0);
constexpr unsigned modelOf(unsigned slot, unsigned arm) {
  return firstModel + (slot * mostArms) + arm;
}
constexpr unsigned slotOf(unsigned model) {
  return (model - firstModel) / mostArms;
}
constexpr unsigned armOf(unsigned model) {
  return (model - firstModel) % mostArms;
}

/// Each doubling of the calls adds this many turns. Long turns let an arm warm the branch predictors.
constexpr unsigned turnBits = 7;
constexpr unsigned mostTurns = 36 << turnBits;
constexpr std::uint64_t turnOf(std::uint64_t call) {
  const auto shift = static_cast<unsigned>(std::bit_width(call >> (turnBits + 1)));
  return (std::uint64_t{shift} << turnBits) + (call >> shift);
}

/// The clock keeps a call from overlapping the code around it, which would distort a briefer one.
constexpr std::uint64_t leastTicksPerCall = 600;

struct Header {
  std::uint64_t slots;
  std::uint64_t arms;
  std::uint64_t rotation;

  /// Each `arms` turns in a row have all the arms, in an order that no pattern in the calls can follow.
  [[nodiscard]] constexpr unsigned armAt(std::uint64_t turn) const {
    constexpr std::uint64_t golden = 0x9E3779B97F4A7C15;
    const std::uint64_t mixed = (turn / arms) * golden;
    return ((((mixed ^ (mixed >> 29)) * golden) >> 40) + turn + rotation) % arms;
  }
};

struct Nest {
  std::uint64_t calls;
  /// Once this is set, the nest runs as it was, and is not timed.
  std::uint64_t isTooBrief;
  /// Without those of the timed nests that it calls.
  std::array<std::uint64_t, mostTurns> ticks;
};

/// A call that is under way.
struct Call {
  std::uint64_t start;
  /// The word of the file that gets its ticks. 0 if it is not timed.
  std::uint64_t place;
};

/// Call(uint32_t slot), uint32_t() for the arm of the thread's latest call, and void(Call).
constexpr const char *enterSymbol = "looptune_switching_enter";
constexpr const char *armSymbol = "looptune_switching_arm";
constexpr const char *leaveSymbol = "looptune_switching_leave";

} // namespace looptune::switching
