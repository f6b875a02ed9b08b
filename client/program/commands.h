// The commands on a whole program.
#pragma once

#include "client/cli/commands.h"

namespace looptune {

ExitStatus recordWorkload(const Invocation &invocation);
ExitStatus tuneRecorded(const Invocation &invocation);
/// `looptune tune FILE --run`.
ExitStatus tuneOneFile(const Invocation &invocation);
ExitStatus checkLock(const Invocation &invocation);
ExitStatus applyLock(const Invocation &invocation);

} // namespace looptune
