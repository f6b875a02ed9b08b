#pragma once

#include "client/program/candidates.h"
#include "client/program/recordings.h"
#include "looptune/client.h"
#include "proto/deadline.h"

namespace looptune {

/// Has the daemon search the recorded nests, the hottest first. All copies of a loop go in one kernel, so
/// that a hint is judged on their sum. Gives each loop of `candidates` its method or its obstacle, and adds a
/// group for each kernel. `settings` has the permissions and the least gain.
void nominateByReplay(const Client &client, const v1::TuneRequest &settings, const Builder &builder,
                      const std::vector<RecordedWorkload> &workloads, const Lock &lock,
                      const Deadline &deadline, Candidates &candidates);

} // namespace looptune
