#pragma once

#include "client/program/build/builder.h"
#include "client/program/profile/profiler.h"

namespace looptune {

/// A command that exercises the program. It is run many times.
struct WorkloadCommand {
  Words words;
  std::string directory;
  /// The file that is the command's standard input.
  std::string input = "/dev/null";
  /// The settings of threadVariables() under which it was recorded. Without them, each run has the caller's.
  std::optional<Words> threading;
};

/// Those of this process's NAME=VALUE settings that say how many threads a program uses, and where.
Words threadVariables();

struct Run {
  /// How the run failed, in words; empty if it succeeded.
  std::string failure;
  /// A moment just before the run began, since the times of files come from a coarser clock.
  std::filesystem::file_time_type start = std::filesystem::file_time_type::min();
  double seconds = 0;
  std::string output;
  std::string errors;
  Samples samples;
  /// A Google Benchmark binary runs for a fixed time, so this has each benchmark's time for one iteration.
  std::map<std::string, double> benchmarks;
};

struct RunOptions {
  bool sampled = false;
  /// 0 means no limit.
  double limitSeconds = 0;
};

/// Runs the workload on a build. The command may reach the program by any route, so the build's files replace
/// the real binaries while it runs. Throws CommandError if it cannot be run at all.
Run runWorkload(const WorkloadCommand &command, const Build &build, const RunOptions &options = {});

/// Restores the real binary if a run that was killed left a copy in its place.
void recoverBinary(const std::filesystem::path &binary);

} // namespace looptune
