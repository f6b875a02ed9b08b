// What the launcher does for a compiler that takes no hints. That compiler always runs first, so the build
// has its diagnostics and side files, and an object that is right whatever clang then does.
#pragma once

#include "client/toolchain/compiler_command.h"

namespace looptune {

/// Has clang compile one source of the command into `object`, with these options for the plugin. Returns
/// whether the lock applied to it. `obstacle` gets the reason if the file may not be handed over.
bool compileInstead(const CompilerCommand &command, std::size_t source, const std::string &identity,
                    const Words &options, const std::filesystem::path &object, std::string &obstacle);

} // namespace looptune
