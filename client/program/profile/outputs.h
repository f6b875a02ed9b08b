#pragma once

#include "support/files.h"
#include "support/strings.h"

#include <map>

namespace looptune {

/// A digest of each line of an output, never 0. An output that is not text has one for the whole.
using LineDigests = std::vector<std::size_t>;
/// A run's outputs by their names.
using Outputs = std::map<std::string, LineDigests>;

constexpr const char *standardOutput = "standard output";

/// Reads the file piece by piece. Numbers that are times are left out.
LineDigests digestLines(const fs::path &file);

/// A workload's outputs with the plain build, as far as they are the same in every run.
class ExpectedOutputs {
public:
  /// Adds a run of the plain build.
  void learn(const Outputs &plain);
  /// Says how a run's outputs differ, in words that follow "the workload"; empty if they do not.
  [[nodiscard]] std::string differenceIn(const Outputs &outputs) const;

  /// The names of the outputs that are compared, in whole or in part, or else of those that vary.
  [[nodiscard]] Words names(bool compared) const;

private:
  /// A line that varies has 0. An output whose number of lines varies, or that is not always there, has a
  /// single 0.
  Outputs expected_;
  bool hasLearned_ = false;
  /// The plain build writes files under new names, as with a date in them.
  bool namesVary_ = false;
};

} // namespace looptune
