#pragma once

#include "client/program/validate/program_clock.h"
#include "client/program/validate/program_runner.h"
#include "support/race/acceptance.h"

namespace looptune {

/// Builds choices, and races them against the plain build.
class VariantBuilds : public ProgramClock {
public:
  /// `carried` are entries for loops in no group, which go into every hinted build as they are.
  VariantBuilds(const Builder &builder, ProgramRunner &runner, const std::vector<Group> &groups, Lock carried)
      : runner(runner), carried(std::move(carried)), builder_(builder), groups_(groups) {}

  /// Compiles a choice. If `mayReorder` is false, carried entries that reorder floating point are left out.
  [[nodiscard]] Builder::Objects objectsOf(const Choice &choice, bool mayReorder = true) const;
  [[nodiscard]] Build buildOf(const Choice &choice, bool mayReorder = true) const;

  std::vector<std::vector<Timings>> sample(const std::vector<Choice> &choices, const Heat &heat) override;
  std::vector<std::vector<Timings>> switchBetween(const std::vector<Choice> &choices,
                                                  const Heat &heat) override;
  std::vector<std::vector<Timings>> time(const std::vector<Choice> &choices, const Heat &heat) override;
  [[nodiscard]] double secondsPerRun(bool sampled) const override { return runner.secondsPerRun(sampled); }

  ProgramRunner &runner;
  Lock carried;
  /// If set, files keep the build's own compiler, except for these units and those that an option hands over.
  std::optional<std::set<std::size_t>> handedOver;
  /// If set, this stands for every choice.
  std::optional<Build> ready;
  DecisionLog log;

private:
  [[nodiscard]] std::vector<Build> buildsOf(const std::vector<Choice> &choices) const;

  const Builder &builder_;
  const std::vector<Group> &groups_;
};

} // namespace looptune
