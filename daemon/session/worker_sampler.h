#pragma once

#include "daemon/session/trials.h"
#include "support/race/racer.h"

namespace looptune {

/// Times built candidates in the worker, and disqualifies those that fault.
class WorkerSampler : public Sampler {
public:
  /// A `reference` is timed in place of the default, and its speed-up is then multiplied in.
  WorkerSampler(const TuningContext &context, Candidates field, Candidate *reference = nullptr)
      : context_(context), field_(std::move(field)), reference_(reference) {}

  /// Its entrants are the field's candidates.
  [[nodiscard]] Racer racer();

  [[nodiscard]] Traits traits() const override;
  [[nodiscard]] double secondsPerRound(const Heat &heat) const override;
  std::vector<Timings> sample(const Heat &heat) override;

  /// Those of the last attempt to decide.
  std::vector<v1::Series> series;

private:
  wire::Times race(const Heat &heat, unsigned workload, const Candidates &live);
  void keepSeries(const wire::Times &times, const Candidates &live, unsigned workload, bool rotating);

  const TuningContext &context_;
  Candidates field_;
  Candidate *reference_;
  /// What a round on the repeated inputs took for each arm, in the last attempt to decide.
  double secondsPerArm_ = 0;
};

} // namespace looptune
