// Loops that run one after another inside the same loop, or in no loop.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// The loop and those that follow it, `count` in all or fewer. Each but the last has one exit block.
std::vector<llvm::Loop *> siblingsFrom(llvm::Loop &first, std::size_t count, const llvm::LoopInfo &loops);

} // namespace looptune
