// Asks Polly, which Debian's LLVM includes, for another schedule of a nest.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Why Polly is not asked; empty if it may be.
std::string obstacleToPolly(const llvm::Loop &nest, llvm::FunctionAnalysisManager &analyses);

/// Polly takes whole functions, so this must be a guarded copy. Returns whether it changed a nest.
bool reschedule(llvm::Function &copy, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
