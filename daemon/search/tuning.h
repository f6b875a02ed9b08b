// One function's way to its verdicts: open it and make its workloads (Subject); build and screen variants
// (Space, Trials) and nominate a few (search.h); let a separate experiment decide (Experiment); check the
// winners; find the trip counts at which they hold (SizeSweep).
#pragma once

#include "daemon/search/subject.h"

#include <functional>

namespace looptune {

/// Told the phase that begins, and how much of the function's work is done.
using PhaseListener = std::function<void(const char *phase, double fraction)>;

/// Fills in `report`, whose trials on entry are those of an unfinished search to go on from. If this throws,
/// they are the trials made so far.
void tuneFunction(Runner &runner, const wire::Function &function, const Goals &goals,
                  const Deadline &deadline, const PhaseListener &onPhase, v1::FunctionReport &report);

/// The selected loops with their models, without running anything.
void explainFunction(Runner &runner, const wire::Function &function, v1::FunctionReport &report);

/// Adds the assembly of the loops, as they are and with the report's winners.
void addAssembly(Runner &runner, const wire::Function &function, v1::FunctionReport &report);

} // namespace looptune
