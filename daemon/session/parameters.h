#pragma once

#include <cstddef>

namespace looptune {

/// The numbers that steer the search. They decide what is timed and nominated, never what wins.
struct SearchParameters {
  // Climbing. Each ratio is of a candidate's score to that of the one it has to beat.
  /// Each wave costs a round of compiles, and few climbs gain after the fourth.
  int mostWaves = 4;
  /// A smaller rise is within the noise of screening, and is not followed.
  double leastRise = 1.025;
  /// Below this after their opening, LLVM's hints get a second one, and a nest gets tiles alone.
  double clearGain = 1.1;
  /// The opening's runner-up is followed only if it is this close to the best.
  double runnerUp = 0.85;

  // Nests.
  /// How many of the cheapest plans a wave times.
  std::size_t plansPerWave = 4;
  /// Nest hints gain the most, so their climb gets this many times the time of another.
  double nestWeight = 4;
  /// After such a gain from nest hints, there is no second opening, no schedule of Polly's is tried on that
  /// nest, and no other guard unless it has values.
  double decisiveGain = 3;
  /// A guard that lets LLVM's hints do more is worth about this much beyond its own gain.
  double guardAllowance = 1.25;

  // Nominating. Each further finalist widens the experiment's intervals.
  std::size_t closeFinalists = 3;
  double closeToBest = 0.94;
  /// A candidate that demands less of the user would win a tie, so it is nominated from further down.
  double simplerCloseToBest = 0.8;
  /// Advice asks for work, so it must offer this much more than the best hint.
  double adviceGain = 1.1;
};

} // namespace looptune
