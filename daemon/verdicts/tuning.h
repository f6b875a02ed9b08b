// How one function gets its verdicts: open it and make its workloads (TuningContext); build and screen
// variants (Space, Trials) and nominate a few (search.h); let a separate experiment decide (Experiment);
// check the winners; find the trip counts at which they hold (SizeSweep).
#pragma once

#include "daemon/measure/experiment.h"

#include <functional>

namespace looptune {

/// Is called when a phase begins, with the fraction of the function's work that is done.
using PhaseListener = std::function<void(const char *phase, double fraction)>;

/// Fills in `report`, whose trials on entry are those of an unfinished search to go on from. If this throws,
/// they are the trials made so far.
void tuneFunction(Runner &runner, const wire::Function &function, const Goals &goals, Deadline deadline,
                  const PhaseListener &onPhase, v1::FunctionReport &report);

/// Reports the selected loops with their models, without running anything.
void explainFunction(Runner &runner, const wire::Function &function, bool withPlans, const Deadline &deadline,
                     v1::FunctionReport &report);

/// Adds the assembly of the loops, as they are and with the report's winners.
void addAssembly(Runner &runner, const wire::Function &function, v1::FunctionReport &report);

/// Turns a measured gain into advice, with one line of text that says what the user must do.
v1::Advice adviceFrom(const TuningContext &context, const Experiment::Result &result);

/// Says, by loop, what would let LLVM vectorise those that it leaves scalar. Each suggestion is compiled, but
/// not run.
std::multimap<unsigned, std::string> suggestionsFor(const TuningContext &context);

/// Checks hints that are in use on the goals' workloads, which may show a dependence or an error that the
/// data they were tuned on did not. Adds the objections to `report`.
void checkIncumbents(Runner &runner, const wire::Function &function, const Goals &goals,
                     const google::protobuf::RepeatedPtrField<v1::TuneRequest::Incumbent> &incumbents,
                     v1::FunctionReport &report);

} // namespace looptune
