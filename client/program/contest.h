// The last word belongs to the real program. Builds with the candidates run the workloads in turn with the
// plain one. Sampled runs judge each group by its own time, which a run's total would drown; a first race
// chooses, a second confirms, and a third, unsampled, gives the whole program's figure.
#pragma once

#include "client/program/candidates.h"
#include "client/program/recordings.h"
#include "proto/deadline.h"

namespace looptune {

struct ContestRules {
  double minGain = 0;
  bool comparesOutputs = true;
  /// Entries for loops in no group, which go into every hinted build as they are.
  Lock carried;
};

/// Gives each group its winner or its reason, and the report its whole-program figures.
void holdContest(const Builder &builder, const std::vector<RecordedWorkload> &workloads,
                 const ContestRules &rules, const Deadline &deadline, std::vector<Group> &groups,
                 v1::ProgramReport &report);

} // namespace looptune
