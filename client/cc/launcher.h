#pragma once

#include "client/cli/process.h"

namespace looptune {

/// `looptune cc`: notes the command, adds what applies the lock, and becomes the compiler. Returns an exit
/// status only if it cannot.
int launchCompiler(Words arguments);

} // namespace looptune
