// Whether a copy's object is up to date goes by what its inputs hold. Their times say nothing, since tar,
// rsync and mv give new contents an old time.
#pragma once

#include "support/files.h"

#include <vector>

namespace looptune {

/// A short digest of a file's bytes; empty if it cannot be read. Thread-safe.
std::string digestOfFile(const fs::path &file);

/// Saves the digests of a compile's inputs in `list`. If one has changed since the compile `started`, it
/// saves nothing.
void saveInputs(const fs::path &list, const std::vector<fs::path> &inputs, fs::file_time_type started);

/// Whether the list exists, and each file in it holds what it did.
bool areInputsUnchanged(const fs::path &list);

} // namespace looptune
