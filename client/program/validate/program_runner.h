#pragma once

#include "client/program/profile/recordings.h"

namespace looptune {

struct RacePlan {
  double seconds = 0;
  /// A race that decides has a control, and enough rounds for an interval whatever the time.
  bool decides = false;
  /// The number of comparisons that the intervals must hold for together.
  unsigned comparisons = 1;
  /// The gain that is expected is far above any noise, so long runs need few rounds beyond the least.
  bool expectsMuch = false;
};

/// Runs builds of a program on its workloads.
class ProgramRunner {
public:
  /// The runs by lane, workload and round. The plain build has lane 0, and as a control also the last lane.
  using Runs = std::vector<std::vector<std::vector<Run>>>;

  ProgramRunner(const Builder &builder, const std::vector<RecordedWorkload> &workloads, bool comparesOutputs)
      : builder_(builder), workloads_(workloads), comparesOutputs_(comparesOutputs) {}

  /// Runs the plain build twice, to learn which outputs vary by themselves. This must be the first call, and
  /// may be made again with another build.
  void learn(Build plain);

  /// What a workload does differently on this build; empty if nothing. With `endsAlone`, only how it ends
  /// counts.
  [[nodiscard]] std::string differenceIn(const Build &build, bool endsAlone = false);
  /// Runs paired rounds, rotating the order of the builds. The number of rounds is fixed beforehand.
  Runs race(const std::vector<Build> &builds, bool sampled, const RacePlan &plan);

  [[nodiscard]] const Build &plain() const { return plain_; }
  [[nodiscard]] std::size_t workloads() const { return workloads_.size(); }
  [[nodiscard]] double secondsOf(std::size_t workload) const { return seconds_.at(workload); }
  [[nodiscard]] Words outputNames(bool compared) const;

private:
  Run run(std::size_t workload, const Build &build, bool sampled, bool readsOutputs);

  const Builder &builder_;
  const std::vector<RecordedWorkload> &workloads_;
  std::unique_ptr<WorkloadRunner> runner_;
  Build plain_;
  bool comparesOutputs_;
  std::vector<ExpectedOutputs> expected_;
  std::vector<double> seconds_;
  /// The time that it takes to set up the views for one run of each workload.
  double setupSeconds_ = 0;
  /// Which workloads are Google Benchmark binaries. They run for a fixed time, so samples show no gain.
  std::vector<bool> isBenchmark_;
};

} // namespace looptune
