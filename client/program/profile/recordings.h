#pragma once

#include "client/program/profile/profile.h"
#include "client/program/profile/runs.h"

namespace looptune {

/// A workload, and what two runs of it showed. It has a private folder, which also holds its nests and calls.
struct RecordedWorkload {
  WorkloadCommand command;
  /// The executables that it may run.
  Words programs;

  /// Builder::stamp at the time of recording. If that has changed, the fields below are out of date.
  std::string stamp;
  Profile profile;
  double sampledSeconds = 0;
  double recordedSeconds = 0;
  /// The hot loops, the one with the largest share first.
  std::vector<Mark> hot;
  /// The recording sites, each with the index of its unit.
  std::vector<std::pair<RecordingSite, std::size_t>> sites;
  std::map<Mark, std::string> unlifted;
  Words notes;

  std::filesystem::path folder;
};

/// Samples the plain build, then runs one that records the hot nests, and saves the workload. Returns the
/// paths that a real run would change. Throws CommandError if the workload fails.
std::set<fs::path> record(RecordedWorkload &workload, const Builder &builder);

/// Saves these paths as they are now, for each later run of the workload to start from.
void saveStartingState(RecordedWorkload &workload, const std::set<fs::path> &paths);

/// Saves only the workload's command, so that it is recorded when it is first tuned.
void defer(const RecordedWorkload &workload);

/// The folder in `parent` that holds the workload with this command.
std::filesystem::path folderOf(const WorkloadCommand &command, const std::filesystem::path &parent);
/// If the checkout was copied or moved, the workloads get the paths of its present place.
std::vector<RecordedWorkload> loadWorkloads(const std::filesystem::path &parent);

} // namespace looptune
