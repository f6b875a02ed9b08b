#pragma once

#include "client/program/group_times.h"
#include "client/program/track.h"
#include "proto/statistics.h"

namespace looptune {

/// By group: the option that a build has.
using Choice = std::map<std::size_t, Option>;

bool reorders(const Option &option);
std::string nameOf(const Option &option);

/// Builds choices, and races them against the plain build.
class Rivals {
public:
  /// `carried` are entries for loops in no group, which go into every hinted build as they are.
  Rivals(const Builder &builder, const std::vector<RecordedWorkload> &workloads, bool comparesOutputs,
         const std::vector<Group> &groups, Lock carried);

  /// Unless it `mayReorder`, without the carried entries that do.
  [[nodiscard]] Builder::Objects objectsOf(const Choice &choice, bool mayReorder = true) const;
  [[nodiscard]] Build buildOf(const Choice &choice, bool mayReorder = true) const;

  /// Each group's own speed-up, by choice and group. What `confirms` gets enough rounds for an interval.
  std::vector<std::vector<std::optional<GroupSpeedup>>> sample(const std::vector<Choice> &choices,
                                                               double seconds, bool confirms);
  /// The whole program's, by choice and workload.
  std::vector<std::vector<LogRatios>> time(const std::vector<Choice> &choices, double seconds, bool confirms);

  Track track;
  Lock carried;

private:
  [[nodiscard]] std::vector<Build> buildsOf(const std::vector<Choice> &choices) const;

  const Builder &builder_;
  const std::vector<Group> &groups_;
};

} // namespace looptune
