#pragma once

#include "client/program/validate/candidates.h"
#include "client/program/validate/program_runner.h"
#include "support/race/acceptance.h"

namespace looptune {

/// The option that a build uses for each group.
using Choice = std::map<std::size_t, Option>;

/// Whether any of the hints may reorder floating point.
bool reorders(const Option &option);
std::string nameOf(const Option &option);

/// Builds choices, and races them against the plain build.
class VariantBuilds {
public:
  /// `carried` are entries for loops in no group, which go into every hinted build as they are.
  VariantBuilds(const Builder &builder, ProgramRunner &runner, const std::vector<Group> &groups, Lock carried)
      : runner(runner), carried(std::move(carried)), builder_(builder), groups_(groups) {}

  /// Compiles a choice. If `mayReorder` is false, carried entries that reorder floating point are left out.
  [[nodiscard]] Builder::Objects objectsOf(const Choice &choice, bool mayReorder = true) const;
  [[nodiscard]] Build buildOf(const Choice &choice, bool mayReorder = true) const;

  /// Each group's own time, by choice and group.
  std::vector<std::vector<Timings>> sample(const std::vector<Choice> &choices, const Heat &heat);
  /// The whole program's time, by choice, as if it were one group.
  std::vector<std::vector<Timings>> time(const std::vector<Choice> &choices, const Heat &heat);

  ProgramRunner &runner;
  Lock carried;
  /// If set, files keep the build's own compiler, except for these units and those that an option hands over.
  std::optional<std::set<std::size_t>> handedOver;

private:
  [[nodiscard]] std::vector<Build> buildsOf(const std::vector<Choice> &choices) const;

  const Builder &builder_;
  const std::vector<Group> &groups_;
};

} // namespace looptune
