// The launcher's part of a hand-over. client/toolchain/hand_over.h says which files may be handed over.
#pragma once

#include "client/cc/lock_summary.h"
#include "client/toolchain/compiler_command.h"

namespace looptune {

/// Hands over the files of a command that has just succeeded with its own compiler, and puts clang's code in
/// its outputs. `typed` is the command as the build gave it. Returns the command's new exit status.
int handOver(const Words &typed, const CompilerCommand &command, const std::string &identity,
             const std::filesystem::path &lockFile, const LockSummary &lock);

} // namespace looptune
