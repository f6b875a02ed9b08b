#pragma once

#include "passes/hint/settings.h"

#include <algorithm>
#include <bit>

namespace looptune {

/// What hints may assume.
struct Permissions {
  bool reassoc = false;
  bool ivdep = false;
};

/// What the hint kinds need to know of a loop to choose their candidates. It only chooses what to time.
struct LoopFacts {
  bool innermost = true;
  double trips = 0;
  /// The most of any loop in its nest.
  double longestTrips = 0;
  std::uint64_t constantTrips = 0;
  Settings written;
  Permissions permissions;

  // What LLVM does with no hint, as in v1::Effect.
  unsigned width = 0;
  unsigned interleave = 0;
  unsigned unroll = 0;
  bool fullyUnrolled = false;
  bool unrolledEarly = false;
  /// The vectoriser declined for a reason that a forced width may not overcome.
  bool blocked = false;

  // From the model.
  bool vectorizingReorders = false;
  bool hasSerialChain = false;
  /// Vector code would have to gather, scatter or mask.
  bool hasAwkwardAccess = false;
  unsigned storedSlices = 0;

  // As in wire::Cost.
  unsigned instructions = 0;
  unsigned narrowestBits = 0;
  unsigned widestBits = 0;
  unsigned registerBits = 0;
  unsigned registers = 0;
  unsigned carriedBits = 0;
  std::vector<double> costAtWidth;
  bool maskable = false;

  // What nest hints could do.
  /// Each that has a plan is set.
  Settings offered;
  /// The loops in its copy, if that also holds some which follow it.
  unsigned siblings = 0;

  // What guards could test before the loop.
  bool mayOverlap = false;
  bool callsSqrt = false;
  bool callsLibm = false;
  bool hasExtremes = false;
  bool hasChecks = false;
  bool callsKnownFunction = false;
  /// Even a copy with no test may gain, as where LLVM's hints are exact only there.
  bool needsCopy = false;
  /// The one function that a recording shows its calls through a pointer to reach.
  std::string callee;
  /// The levels that the build lacks and this machine has, the highest first.
  std::vector<unsigned> cpuLevels;
  /// For each workload, the values that it gave each invariant that took only a few.
  std::vector<std::map<Invariant, std::vector<std::int64_t>>> seenValues;

  [[nodiscard]] bool offers(auto member) const { return static_cast<bool>(offered.*member); }
  [[nodiscard]] bool mayVectorize() const {
    return innermost && (!vectorizingReorders || permissions.reassoc) && !hasSerialChain;
  }
  /// One register of the widest elements, or less if the loop is shorter than that.
  [[nodiscard]] unsigned naturalWidth() const {
    const auto lanes =
        std::min(registerBits / std::max(widestBits, 8U), static_cast<unsigned>(std::min(trips, 64.0)));
    return std::max(std::bit_floor(lanes), 2U);
  }
  [[nodiscard]] double costPerElement(unsigned lanes) const {
    return costAtWidth.at(std::min<std::size_t>(std::countr_zero(lanes), costAtWidth.size() - 1)) / lanes;
  }
  /// With so few vector steps, the remainder is a large part of the time.
  [[nodiscard]] bool isShort() const {
    constexpr double fewSteps = 16;
    return trips < fewSteps * std::max(width, naturalWidth()) * std::max(interleave, 1U);
  }
  /// Where LLVM vectorises already, `restrict` and ivdep save only its checks at the loop's entry.
  [[nodiscard]] bool gainsFromNoOverlap() const {
    constexpr double checksMatterBelow = 512;
    return width <= 1 || trips < checksMatterBelow;
  }
};

} // namespace looptune
