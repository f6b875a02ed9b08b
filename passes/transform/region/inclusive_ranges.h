// Rust's `first..=last` must not step past the type's end, so its counter stands still in the last iteration.
// LLVM then knows no trip count, although the counter's new value is only used where it has stepped:
//
//   next = i + (i < last);                             next = i + 1;
//   ...                                     ==>        ...
//   repeat if (i < last && next <= last)               repeat if (i < last)
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Gives each such loop of the nest a plain counter. False if there is none.
bool countInclusiveRanges(const llvm::Loop &nest);

} // namespace looptune
