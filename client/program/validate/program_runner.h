#pragma once

#include "client/program/profile/recordings.h"
#include "support/race/sampler.h"

namespace looptune {

/// Runs builds of a program on its workloads.
class ProgramRunner {
public:
  /// The runs by arm, workload and round. The plain build is the first arm, and as a control also the last.
  using Runs = std::vector<std::vector<std::vector<Run>>>;

  ProgramRunner(const Builder &builder, const std::vector<RecordedWorkload> &workloads, bool comparesOutputs)
      : builder_(builder), workloads_(workloads), comparesOutputs_(comparesOutputs) {}

  /// Runs the plain build twice, to learn which outputs vary by themselves. This must be the first call, and
  /// may be made again with another build.
  void learn(Build plain);

  /// What a workload does differently on this build; empty if nothing. With `onlyExitStatus`, only how it
  /// ends counts.
  [[nodiscard]] std::string differenceIn(const Build &build, bool onlyExitStatus = false);
  /// Runs paired rounds, rotating the order of the builds.
  Runs race(const std::vector<Build> &builds, bool sampled, const Heat &heat);
  /// Runs a switching copy. Returns nothing if the run fails.
  std::string clocksAfter(std::size_t workload, const Build &build, std::string clocks);
  /// For one build on all the workloads.
  [[nodiscard]] double secondsPerRun(bool sampled) const;

  [[nodiscard]] const Build &plain() const { return plain_; }
  [[nodiscard]] std::size_t workloads() const { return workloads_.size(); }
  [[nodiscard]] double secondsOf(std::size_t workload) const { return seconds_.at(workload); }
  [[nodiscard]] const Profile &profileOf(std::size_t workload) const {
    return workloads_.at(workload).profile;
  }
  [[nodiscard]] bool hasBenchmarks() const { return std::ranges::count(isBenchmark_, true) > 0; }
  [[nodiscard]] Words outputNames(bool compared) const;
  /// What the plain build prints and writes, on all the workloads.
  [[nodiscard]] std::uintmax_t outputBytes() const { return outputBytes_; }

private:
  [[nodiscard]] double limitOf(std::size_t workload) const { return 10 + (10 * seconds_.at(workload)); }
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
  std::uintmax_t outputBytes_ = 0;
  /// Which workloads are Google Benchmark binaries. They run for a fixed time, so samples show no gain.
  std::vector<bool> isBenchmark_;
};

} // namespace looptune
