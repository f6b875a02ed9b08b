#pragma once

#include "client/program/profile.h"
#include "client/program/runs.h"

namespace looptune {

/// A workload, and what two runs of it showed. It has a private folder, which also holds its nests and calls.
struct RecordedWorkload {
  WorkloadCommand command;
  /// The executables that it may run.
  Words programs;

  /// The Builder's, when it was recorded. If that has changed, the rest is void.
  std::string stamp;
  Profile profile;
  double sampledSeconds = 0;
  double recordedSeconds = 0;
  Words files;
  /// The largest share first.
  std::vector<Mark> hot;
  /// With the index of each one's unit.
  std::vector<std::pair<RecordingSite, std::size_t>> sites;
  std::map<Mark, std::string> unlifted;
  Words notes;

  std::filesystem::path folder;
};

/// Samples the plain build, then runs one that records the hot nests, and saves the workload. Returns that
/// run. Throws CommandError if the workload fails.
Run record(RecordedWorkload &workload, const Builder &builder);

/// A workload's folder among its fellows in `parent`.
std::filesystem::path folderOf(const WorkloadCommand &command, const std::filesystem::path &parent);
std::vector<RecordedWorkload> loadWorkloads(const std::filesystem::path &parent);

/// As a shell would take it.
std::string quoteCommand(const Words &words);

} // namespace looptune
