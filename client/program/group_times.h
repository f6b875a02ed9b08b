#pragma once

#include "client/program/candidates.h"
#include "client/program/profile.h"

namespace looptune {

/// One build's sampled runs, by workload and round.
using Profiles = std::vector<std::vector<Profile>>;

/// How one group fared in a hinted build, against the plain one.
struct GroupSpeedup {
  v1::Speedup overall;
  /// The lowest of the intervals' upper ends among the workloads.
  double worstAtBest = 0;
};

/// By group. Nothing for one that was not sampled. Time counts for the innermost group under way.
std::vector<std::optional<GroupSpeedup>> compareGroups(const std::vector<Group> &groups,
                                                       const Profiles &plain, const Profiles &hinted);

} // namespace looptune
