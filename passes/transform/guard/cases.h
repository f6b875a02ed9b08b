// A nest may get several sets of hints: the winners of several CPUs, and a plan for calls of one shape. Each
// waits on its loop as a *case*, and the guard pass takes one set at a time. The original nest, which is each
// copy's fallback, then gets the next set, and at last the hints for all other calls and CPUs.
#pragma once

#include "passes/hint/hint.h"
#include "passes/ir/llvm_fwd.h"

#include <set>

namespace looptune {

/// Gives the loop a hint that holds only on one model of CPU, as modelNumber names it. The case for
/// model 0 is for all the others, and must be added last. A case keeps the tag that the loop has now. A hint
/// with two plans (passes/hint/shape_plan.h) makes two cases.
void addCases(llvm::Loop &loop, unsigned model, const Hint &hint);
bool hasCase(const llvm::Loop &loop);
/// Those of the loop's own cases.
std::set<unsigned> modelsOfCases(const llvm::Loop &loop);
/// Turns the loop's first case into its hint, and so those of the same set inside the loop. Except for
/// model 0, the hint is behind a guard.
void takeCase(llvm::Loop &loop);

} // namespace looptune
