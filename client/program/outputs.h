#pragma once

#include "client/program/runs.h"

namespace looptune {

/// The files that a run which began at `start` wrote: those that the command names, and those below its
/// folder.
Words filesWritten(const WorkloadCommand &command, const Build &build, std::filesystem::file_time_type start);

/// What a workload gives with the plain build, as far as that is the same each time.
class ExpectedOutputs {
public:
  explicit ExpectedOutputs(Words files) : files_(std::move(files)) {}

  /// These two must be called right after the run, before another overwrites its files.
  void learn(const Run &plain);
  /// In words that follow "the workload"; empty if there is none.
  [[nodiscard]] std::string differenceIn(const Run &run) const;

  /// The names of the outputs that are compared, in whole or in part, or else of those that vary.
  [[nodiscard]] Words names(bool compared) const;

private:
  /// For each output, a digest of each line. 0 stands for one that varies, and no lines for a file that does.
  using Digests = std::map<std::string, std::vector<std::size_t>>;

  [[nodiscard]] Digests digestsOf(const Run &run) const;

  Words files_;
  Digests expected_;
};

} // namespace looptune
