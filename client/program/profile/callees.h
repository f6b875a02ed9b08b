#pragma once

#include "client/program/profile/recordings.h"

namespace looptune {

/// A recording stops where a nest calls into another file or through a pointer. This adds those functions to
/// the plan, if the program has them, so that the next recording gets further. Returns whether it added any.
/// `build` is the one that made the workload's calls.
bool followCalls(const RecordedWorkload &workload, const Builder &builder, const Build &build,
                 RecordingPlan &plan);

} // namespace looptune
