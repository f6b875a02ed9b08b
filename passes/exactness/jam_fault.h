// LLVM's unroll-and-jam never tests a store against itself, and trusts alias tags that hold only within one
// iteration. So where frames overlap, it lets the earlier frame win:
//
//   for (f = 0; f < frames; f++)
//     for (t = 0; t < length; t++) ring[f * hop + t] = ...;
//
// It gets a loop only if the order of every two accesses that may meet is plain to see.
#pragma once

#include "passes/exactness/alias_tags.h"

namespace looptune {

bool meetsJamFault(LoopAliases &aliases);

} // namespace looptune
