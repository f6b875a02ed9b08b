#pragma once

#include "support/process.h"

namespace looptune {

/// `looptune cc`: runs the compiler with the lock's hints and notes the command. Returns the exit status.
int launchCompiler(Words arguments);

} // namespace looptune
