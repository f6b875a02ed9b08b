// What the launcher saw each command make. A note alone cannot tell whether its file was made again since,
// in another way.
#pragma once

#include "client/cc/compiler_command.h"

namespace looptune {

/// Throws std::exception.
void noteProducts(const std::filesystem::path &state, const CompilerCommand &command, bool hinted);

/// Whether the file is there, and is not what the launcher last saw made.
bool isRemade(const std::vector<std::filesystem::path> &states, const std::filesystem::path &file);

/// Whether some object, archive or shared library of the link has a hint in it.
bool linksHints(const std::filesystem::path &state, const CompilerCommand &link);

/// Whether the link has bitcode whose hints wait for a linker that loads the plugin.
bool awaitsPlugin(const CompilerCommand &link);

} // namespace looptune
