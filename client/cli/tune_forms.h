// `looptune tune` works on the functions of a file, on a one-file program or on a recorded program.
#pragma once

#include "client/cli/commands.h"

#include <functional>

namespace looptune {

/// Runs the form that the command line asks for. An option that means nothing in that form is refused.
ExitStatus tuneAnything(const Invocation &invocation, const std::function<bool(const char *option)> &isGiven);

} // namespace looptune
