#pragma once

#include "client/program/validate/candidates.h"
#include "support/race/sampler.h"

namespace looptune {

/// Races versions of a program against the plain one.
class ProgramClock {
public:
  ProgramClock() = default;
  ProgramClock(const ProgramClock &) = delete;
  ProgramClock &operator=(const ProgramClock &) = delete;
  virtual ~ProgramClock() = default;

  /// Each group's own time, by choice and group.
  virtual std::vector<std::vector<Timings>> sample(const std::vector<Choice> &choices, const Heat &heat) = 0;
  /// The same from one switching copy, in which a few runs give all the rounds. Not every group can be in it.
  virtual std::vector<std::vector<Timings>> switchBetween(const std::vector<Choice> &choices,
                                                          const Heat &heat) = 0;
  /// The whole program's time, by choice, as if it were one group.
  virtual std::vector<std::vector<Timings>> time(const std::vector<Choice> &choices, const Heat &heat) = 0;
  /// For one version on all the workloads.
  [[nodiscard]] virtual double secondsPerRun(bool sampled) const = 0;
};

} // namespace looptune
