// The last word belongs to the real program. Builds with the candidates run the workloads in turn with the
// plain one. Sampled runs judge each group by its own time, which a run's total would drown; a first race
// chooses, a second confirms, and a third, unsampled, gives the whole program's figure.
#pragma once

#include "client/program/rivals.h"
#include "proto/deadline.h"

namespace looptune {

/// Gives each group its winner or its reason, and the report its whole-program figures.
void holdContest(Rivals &rivals, double minGain, const Deadline &deadline, std::vector<Group> &groups,
                 v1::ProgramReport &report);

} // namespace looptune
