// LLVM 22's LoopLoadElimination hands a stored value to the next iteration's load, and overlooks a store of
// another type between the two:
//
//   a[i + 1] = next;   ((char *)&a[i])[1] = 7;   sum += a[i];
//
// A hint or a guard must not lead it to such a loop.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Whether a loop of the nest has such accesses, also once the loops inside it are unrolled away.
bool meetsForwardingFault(const llvm::Loop &nest);

} // namespace looptune
