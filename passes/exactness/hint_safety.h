// When LLVM's own hints may be given to a loop. The worker and the plugin both ask here.
#pragma once

#include "passes/exactness/folding.h"
#include "passes/hint/hint.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Why one copy of a loop may not have its hint.
struct Harm {
  Obstacle obstacle;
  /// Whether a hint that may reorder floating point can stay all the same.
  bool onlyToExactness = false;
};

/// Call it just before the vectoriser. `written` is the hint that the loop's present one replaces.
Harm harmOfHint(llvm::Loop &loop, const Hint &written, const FoldingTerms &terms);

/// Whether LLVM's hints can vectorise the loop only in a guarded copy.
bool needsCopyForVectors(const llvm::Loop &loop);

/// Whether the hint can make a difference to the first unroller, which runs between inlinings.
bool mayActEarly(const Hint &hint);

/// Whether unrolling the loop away, or keeping LLVM from that, could hand the vectorisers a loop that no hint
/// should. The loop must be simplified, and still rolled.
bool isRiskyToUnrollAway(const llvm::Loop &loop);
/// Whether that is so, and the first unroller could do it.
bool isRiskyToUnrollEarly(const llvm::Loop &loop);

/// The known fault by which LLVM may miscompile a loop of the nest even with no hint.
Obstacle faultOfLlvmIn(const llvm::Loop &nest);

/// Once the loop is unrolled, LLVM drops a store that a later one overwrites, even if the program may abort
/// in between. It does so where `restrict` hides the memory from the call that aborts.
bool mayLoseStoreAtAbort(const llvm::Loop &loop);

} // namespace looptune
