#pragma once

#include "passes/ir/catalog.h"

namespace looptune {

/// Puts all the loop's accesses in a new access group.
llvm::MDNode *groupAccesses(const llvm::Loop &loop);

/// Replaces the loop's hint, as a pragma on it would. Guards are added to the hint that the loop has, which
/// stays in force wherever they fail.
void attachHint(llvm::Loop &loop, const Hint &hint);

/// Gives a loop's new hint, or null if the loop keeps the one that it has.
using HintSet = std::function<const Hint *(const llvm::Loop &)>;

/// The worker times and the plugin builds through this one function, so that both get the same code.
void applyHints(llvm::Module &module, const HintSet &hints);

/// A hint set that gives each hint to every copy of the loop with its key.
HintSet hintsByKey(std::map<LoopKey, Hint> hints);

} // namespace looptune
