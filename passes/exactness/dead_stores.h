// Once a loop is unrolled or vectorised, LLVM sees which stores a later one overwrites, and drops them with
// the operations that computed their values.
#pragma once

#include "passes/model/data_flow.h"

namespace looptune {

/// The stores of an innermost loop that this iteration or a near one overwrites before any load names them.
Instructions overwrittenStores(const llvm::Loop &loop);

/// Whether the loop may be unrolled away, after which LLVM could see that some of the numbers which it stores
/// are never read: a later store overwrites them, or they lie in a local array that becomes registers.
bool mayLeaveResultsUnread(const llvm::Loop &loop);

} // namespace looptune
