#pragma once

#include <cstddef>

namespace looptune {

/// The numbers that steer the search. They decide what is timed and nominated, never what wins.
struct SearchParameters {
  // Climbing. Each ratio is of a candidate's score to that of the one it has to beat.
  /// Each step costs a round of compiles, and few climbs gain after the fourth.
  int mostSteps = 4;
  /// Below this after the opening, the neighbours of LLVM's own choice are tried too.
  double clearGain = 1.1;
  /// A smaller rise is within the noise of screening, and is not followed.
  double leastRise = 1.015;
  /// Vector hints differ so much from their neighbours that a near miss is worth following.
  double nearMiss = 0.97;
  /// The runner-up is followed only if it is this close to the best.
  double runnerUp = 0.85;
  /// A loop may take this many times its share of the time, since most need less than theirs.
  double timeOverShare = 2;
  std::size_t jamsTried = 3;
  std::size_t jamsAdvised = 2;
  /// Advice is sought for the busiest loops only.
  std::size_t loopsAdvised = 3;

  // Guards.
  /// The part of the search's time that LLVM's own hints get, if some loop can have a guard.
  double plainShare = 0.5;
  /// A guard that lets LLVM's hints do more is worth about this much beyond its own gain.
  double openingBonus = 1.25;
  /// One test for a whole nest stays cheap when inner loops are short, so the outer guard wins a near tie.
  double outerBonus = 1.04;
  /// A trip count may be one off in the compiled loop, so a limit keeps this far from a count that was timed.
  double limitMargin = 1.1;
  std::size_t guardedFinalists = 2;

  // Nest hints.
  /// A width, a jam around it, tiles, and two rounds of their neighbours.
  int mostNestSteps = 5;
  /// Lanes are followed from this part of the best score without them.
  double lanesRunnerUp = 0.4;
  /// A shorter call touches too little memory to gain from tiles.
  double tilesAboveSeconds = 100e-6;
  unsigned leastNestTrips = 8;
  /// The part of the search's time that they may take. They come first, since they gain the most.
  double nestShare = 0.7;
  /// Where calls are long, each other hint costs a whole call of the default, and seldom gains.
  double nestShareOfLongCalls = 0.85;
  /// A later nest may start from what an earlier one found, and so needs less time.
  double nestTimeOverShare = 1.2;
  /// The part of that time which is left at the least for Polly's schedules of the loops around them.
  double pollyShare = 0.25;
  /// After such a gain, a nest whose rounds take this long gets no advice and no second climb.
  double clearNestGain = 3;
  double slowRoundSeconds = 0.0005;

  // Screening has three passes, so that clear losers cost few rounds.
  unsigned firstRounds = 4;
  unsigned secondRounds = 8;
  unsigned lastRounds = 12;
  unsigned lastRotatingRounds = 8;
  /// A longer call averages out more noise by itself, and gets fewer rounds in proportion.
  double longCallSeconds = 2e-3;
  /// On such calls a candidate with this gain is raced in place of the default.
  double pacingGain = 1.5;
  /// The rest of its field is taken to be this many times slower than it.
  double pacerOverField = 3;
  /// How close to the best a candidate must be to get the second pass, and the last.
  double keptForSecond = 0.9;
  double keptForLast = 0.96;
  /// The parts of a wave's time that screening may take, and that compiling and screening together may.
  double screeningShare = 0.7;
  double waveShare = 0.85;

  // Nominating. Each further finalist widens the experiment's intervals.
  std::size_t closeFinalists = 3;
  double closeToBest = 0.94;
  /// A candidate that demands less of the user would win a tie, so it is nominated from further down.
  std::size_t mostFinalists = 5;
  double simplerCloseToBest = 0.8;
  /// Screening may underrate a winner, so this part of the least gain is enough.
  double partOfLeastGain = 0.75;
  /// Advice asks for work, so it must offer this much more than the best hint.
  double adviceGain = 1.1;
};

constexpr SearchParameters searchParameters;

} // namespace looptune
