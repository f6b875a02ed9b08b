// Full LTO vectorises before the link and inlines after it, so a hint's work is done before anyone knows
// which arguments are constants. Where that could change some rounding, the function stays as in a plain
// build and its hints go to a twin. The link, which sees every caller, puts the twin in its place or drops
// it.
#pragma once

#include "passes/plugin/locked_hints.h"

namespace looptune {

/// After the compile step's inlining.
void makeTwins(llvm::Module &module);
bool isTwin(const llvm::Function &function);
/// At the start of the link.
void resolveTwins(llvm::Module &module, Notes &notes);

} // namespace looptune
