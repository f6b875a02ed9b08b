// The launcher keeps a digest of each file that it saw a command make. The command's note alone cannot tell
// whether the file has been rebuilt in another way since.
#pragma once

#include "client/toolchain/compiler_command.h"

namespace looptune {

/// Saves a digest of each of the command's outputs, and whether they have hints. Throws std::exception.
void noteProducts(const std::filesystem::path &state, const CompilerCommand &command, bool hinted);

/// Whether the file exists and differs from what the launcher last saw a command make.
bool isRemade(const std::vector<std::filesystem::path> &states, const std::filesystem::path &file);

/// Whether some object, archive or shared library of the link has a hint in it.
bool linksHints(const std::filesystem::path &state, const CompilerCommand &link);

/// Whether the link has bitcode whose hints wait for a linker that loads the plugin.
bool awaitsPlugin(const CompilerCommand &link);

} // namespace looptune
