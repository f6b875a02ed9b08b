// The race that decides whether a finalist is faster, on freshly linked code. support/race/racer.h has its
// steps.
#pragma once

#include "daemon/measure/coverage.h"
#include "daemon/session/worker_sampler.h"

namespace looptune {

struct Experiment {
  struct Result : Racer::Result {
    Candidate *candidate = nullptr;
    /// From the check of its results, which follows the experiment.
    double largestError = 0;
    CheckedBranches branches;

    [[nodiscard]] v1::Measurement measurement() const;
  };

  /// About how long it takes: with all its rounds, or the fewest that give these variants an interval.
  static double secondsFor(const TuningContext &context, const Candidates &variants, bool hurried);

  Racer::Confirmation confirmation;
  std::vector<Result> results;
  std::vector<v1::Series> samples;
  /// The control's speed-up, if it strayed and so left no winner.
  std::optional<double> noise;
};

Experiment runExperiment(const TuningContext &context, const Candidates &variants, double seconds);

/// The winner's speed-up for a call that finds none of its data in the caches. A recording has its program's
/// caches, and gets none.
std::optional<Speedup> measureCold(const TuningContext &context, Candidate &winner);

} // namespace looptune
