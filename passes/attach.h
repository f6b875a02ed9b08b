#pragma once

#include "passes/catalog.h"

namespace llvm {
class MDNode;
}

namespace looptune {

/// Puts all the loop's accesses in a new access group.
llvm::MDNode *groupAccesses(const llvm::Loop &loop);

/// Replaces the loop's hint, as a pragma on it would.
void attachHint(llvm::Loop &loop, const Hint &hint);

/// Attaches each hint to every copy of its loop.
void attachHints(llvm::Module &module, const std::map<LoopKey, Hint> &hints);

} // namespace looptune
