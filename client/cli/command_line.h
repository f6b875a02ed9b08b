// The commands and their options.
#pragma once

#include "client/cli/help.h"
#include "support/command_error.h"

#include <functional>

namespace looptune {

/// Reads the words after the program's name, and returns the command that they ask for, ready to run. Throws
/// a CommandError if they are malformed.
std::function<ExitStatus()> parseCommandLine(const Words &words);

/// `looptune` itself, with all the commands that are meant for users.
CommandHelp describeCommands();

} // namespace looptune
