// LLVM may find, late, that nothing reads a nest's results, and then drops the nest with the floating-point
// flags that it would raise. A copy that stays a function must be as easy to drop.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace llvm {
class CallInst;
}

namespace looptune {

/// Whether the nest may raise such a flag, and has no other effect but its results.
bool onlyComputesResults(const llvm::Loop &nest, llvm::ScalarEvolution &evolution);

/// `call` is the one call of such a nest's copy, whose last `results` arguments are local variables for it to
/// store to. Makes a function that returns those in place of it, and leaves the callee without a body.
void returnResultsByValue(llvm::CallInst &call, unsigned results);

} // namespace looptune
