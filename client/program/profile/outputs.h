#pragma once

#include "client/program/profile/runs.h"

namespace looptune {

/// Finds the files that a run wrote since `start`, among those that the command names or has below its
/// folder.
Words filesWritten(const WorkloadCommand &command, const Build &build, std::filesystem::file_time_type start);

/// A workload's outputs with the plain build, as far as they are the same in every run.
class ExpectedOutputs {
public:
  explicit ExpectedOutputs(Words files) : files_(std::move(files)) {}

  /// Adds a run of the plain build. Call this and differenceIn before another run overwrites the files.
  void learn(const Run &plain);
  /// Says how the run differs, in words that follow "the workload"; empty if it does not.
  [[nodiscard]] std::string differenceIn(const Run &run) const;

  /// The names of the outputs that are compared, in whole or in part, or else of those that vary.
  [[nodiscard]] Words names(bool compared) const;

private:
  /// For each output, a digest of each line, or 0 if the line varies. An output whose number of lines varies
  /// has a single 0.
  using Digests = std::map<std::string, std::vector<std::size_t>>;

  [[nodiscard]] Digests digestsOf(const Run &run) const;

  Words files_;
  Digests expected_;
};

} // namespace looptune
