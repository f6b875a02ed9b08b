// Asks Polly, which Debian's LLVM includes, for another schedule of a nest.
#pragma once

#include "passes/model/refusal.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

Obstacle obstacleToPolly(const llvm::Loop &nest, llvm::FunctionAnalysisManager &analyses);

/// Polly takes whole functions, so this must be a guarded copy. Returns whether it changed a nest.
/// With `mayFork`, a crash of Polly is found in a fork first, and the function is then left as it is.
bool reschedule(llvm::Function &copy, llvm::FunctionAnalysisManager &analyses, bool mayFork);

} // namespace looptune
