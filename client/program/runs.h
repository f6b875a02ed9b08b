#pragma once

#include "client/program/builder.h"
#include "client/program/sampler.h"

namespace looptune {

/// A command that exercises the program. It is run many times.
struct WorkloadCommand {
  Words words;
  std::string directory;
  /// Its standard input.
  std::string input = "/dev/null";
};

struct Run {
  /// How it ended, in words; empty if it succeeded.
  std::string failure;
  /// A little before it began, since a file's time comes from a coarser clock.
  std::filesystem::file_time_type start = std::filesystem::file_time_type::min();
  double seconds = 0;
  std::string output;
  std::string errors;
  Samples samples;
  /// If it is a Google Benchmark binary, which runs for a fixed time: each benchmark's time for one
  /// iteration.
  std::map<std::string, double> benchmarks;
};

struct RunOptions {
  bool sampled = false;
  /// 0 is none.
  double limitSeconds = 0;
};

/// A command may reach the program by any route, so for as long as it runs, the build's files take the places
/// of the real ones. Throws CommandError if it cannot be run at all.
Run runWorkload(const WorkloadCommand &command, const Build &build, const RunOptions &options = {});

/// Puts back a binary that a killed run left aside.
void recoverBinary(const std::filesystem::path &binary);

} // namespace looptune
