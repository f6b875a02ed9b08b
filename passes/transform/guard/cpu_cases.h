// One binary can carry the winners of several CPUs. Each waits on its loop as a *case*, and the guard pass
// takes one model's cases at a time. The original nest, which is each copy's fallback, then gets the next
// model's, and at last the hints for all other CPUs.
#pragma once

#include "passes/hint/hint.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Gives the loop a hint that holds only on one model of CPU, as modelNumber names it. The case for
/// model 0 is for all the others, and must be added last. A case keeps the tag that the loop has now.
void addCpuCase(llvm::Loop &loop, unsigned model, const Hint &hint);
bool hasCpuCase(const llvm::Loop &loop);
/// Turns the loop's first case into its hint, and so those for the same model inside the loop. Except for
/// model 0, the hint is behind a guard.
void takeCpuCase(llvm::Loop &loop);

} // namespace looptune
