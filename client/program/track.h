#pragma once

#include "client/program/outputs.h"
#include "client/program/recordings.h"

namespace looptune {

/// Runs builds of a program on its workloads.
class Track {
public:
  /// By build, workload and round. Build 0 is the plain one.
  using Runs = std::vector<std::vector<std::vector<Run>>>;

  Track(const Builder &builder, const std::vector<RecordedWorkload> &workloads, bool comparesOutputs);

  /// What a workload does differently on this build; empty if nothing. With `endsAlone`, only how it ends
  /// counts.
  [[nodiscard]] std::string differenceIn(const Build &build, bool endsAlone = false);
  /// In paired rounds, in an order that turns. The count is fixed beforehand, from `seconds`.
  Runs race(const std::vector<Build> &builds, bool sampled, double seconds, bool confirms);

  /// So that no candidate's files are left where the user expects the program's.
  void leavePlainOutputs();

  [[nodiscard]] const Build &plain() const { return plain_; }
  /// Whether the workload runs for a fixed time, and reports its own speed.
  [[nodiscard]] bool timesItself(std::size_t workload) const { return timesItself_.at(workload); }
  [[nodiscard]] double secondsOf(std::size_t workload) const { return seconds_.at(workload); }
  [[nodiscard]] Words outputNames(bool compared) const;

private:
  Run run(std::size_t workload, const Build &build, bool sampled);

  const std::vector<RecordedWorkload> &workloads_;
  Build plain_;
  bool comparesOutputs_;
  std::vector<ExpectedOutputs> expected_;
  std::vector<double> seconds_;
  std::vector<bool> timesItself_;
};

} // namespace looptune
