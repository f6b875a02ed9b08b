// A workload may consume its inputs, append to them, or skip its work if its outputs exist. `record` ends
// with a real run, so what that will change is kept first, and each later run starts from it.
#pragma once

#include "client/program/view/layout.h"

#include <set>

namespace looptune {

/// Returns entries for these paths as they are now, with their copies in `folder`. Files past a limit on
/// their total size get none. Throws std::exception.
Entries keepStartingState(const std::set<fs::path> &paths, const fs::path &folder);

} // namespace looptune
