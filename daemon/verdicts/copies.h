#pragma once

#include "daemon/session/context.h"

namespace looptune {

/// A pragma reaches every compiled copy of its loop. Tries the report's winners on the other instantiations
/// and on the callers, and notes in each verdict what stands against a pragma. Opens other functions in the
/// runner. Returns false if the time did not suffice.
bool checkCopies(Runner &runner, const wire::Function &function, const Goals &goals, const Deadline &deadline,
                 v1::FunctionReport &report);

} // namespace looptune
