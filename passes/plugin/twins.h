// Full LTO vectorises before the link and inlines after it, so a hint acts before it is known which arguments
// are constants, and what its results go into. So the function stays as in a plain build and its exact hints
// go to a clone, its twin. The link, which sees every caller, swaps the twin in or drops it.
#pragma once

#include "passes/plugin/locked_hints.h"

namespace looptune {

/// Creates the twins. Runs after the compile step's inlining.
void makeTwins(llvm::Module &module);
bool isTwin(const llvm::Function &function);
/// Swaps in or drops each twin. Runs at the start of the link.
void resolveTwins(llvm::Module &module, Notes &notes);

} // namespace looptune
