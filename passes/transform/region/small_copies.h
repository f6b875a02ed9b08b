// LLVM turns `for (k = 3; k > 0; k--) past[k] = past[k - 1]` into a `memmove`, which keeps the array in
// memory and makes each iteration of a filter wait for it. As single loads and stores, it can live in
// registers.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Spells out each move of a few elements within one array. False if there is none.
bool spellOutSmallCopies(llvm::Function &function);

} // namespace looptune
