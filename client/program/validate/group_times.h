#pragma once

#include "client/program/profile/profile.h"
#include "client/program/validate/candidates.h"
#include "support/race/acceptance.h"

namespace looptune {

/// One build's sampled runs, by workload and round.
using Profiles = std::vector<std::vector<Profile>>;

/// Returns the timings of each group. A group that was hardly sampled gets no rounds. A sample counts for
/// the innermost group that was under way.
std::vector<Timings> compareGroups(const std::vector<Group> &groups, const Profiles &plain,
                                   const Profiles &hinted, const Profiles &control);

} // namespace looptune
