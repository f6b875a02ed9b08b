// The experiment that decides whether a finalist is faster.
//
// Two timings of identical code can differ by 20%, and the search picked its finalists for having looked
// good. So nothing that the search measured counts here. The experiment goes through these steps:
//
//  1. Plan. The number of rounds is fixed from the time left, before any sample is seen.
//  2. Race. Each round times the default, a second copy of the default (the control) and every variant,
//     in a new order, on freshly linked code. One race repeats an input, and another rotates through many.
//  3. Judge. Each variant's ratios to the default go to the acceptance policy in support/acceptance.h.
//  4. Retry, once, if the control strayed or a likely gain had too wide an interval.
//  5. Check for SMT contention. Small winners are raced again with a probe, and judged again.
//
// Example, with a least gain of 3%. Two variants and two attempts make four comparisons, so of 64 sorted
// ratios the 22nd and the 43rd bound the median:
//
//     arm       median  interval       outcome
//     control   1.004                  within 3% of the default, so the samples are believed
//     width 16  1.21    1.17 to 1.24   wins, since 1.17 is above 1.03; under 1.5, so step 5 follows
//     width 32  1.05    1.01 to 1.09   does not win, since its gain may be only 1%
//
// If step 5 finds width 16 at 0.92 on a core of its own, its win is taken back.
#pragma once

#include "daemon/measure/coverage.h"
#include "daemon/session/trials.h"

namespace looptune {

struct Experiment {
  struct Result {
    Candidate *candidate = nullptr;
    Evidence evidence;
    Judgement judgement;
    /// From the check of its results, which follows the experiment.
    double largestError = 0;
    CheckedBranches branches;

    [[nodiscard]] v1::Measurement measurement() const;
  };

  /// About how long it takes with its full number of rounds, and the longest that step 5 takes.
  static double secondsFor(const TuningContext &context, std::size_t variants);
  static double secondsForContentionCheck();
  /// How long it takes with the fewest rounds that give these variants an interval.
  static double leastSecondsFor(const TuningContext &context, const Candidates &variants);

  /// False if the time did not suffice for an interval.
  bool ran = false;
  /// For want of time, it had fewer rounds or no second attempt.
  bool shortened = false;
  /// For want of time, a small win could not be checked for contention, and is not claimed.
  bool contentionUnchecked = false;
  std::vector<Result> results;
  std::vector<v1::Series> samples;
  /// The control's speed-up, if it strayed and so left no winner.
  std::optional<double> noise;
};

Experiment runExperiment(const TuningContext &context, const Candidates &variants, double seconds);

} // namespace looptune
