// Once a loop is unrolled or vectorised, LLVM sees which stores a later one overwrites, and drops them with
// the operations that computed their values.
#pragma once

#include "passes/analysis/data_flow.h"

namespace looptune {

/// The stores of an innermost loop that this iteration or a near one overwrites before any load names them.
Instructions overwrittenStores(const llvm::Loop &loop);

} // namespace looptune
