#pragma once

#include "passes/plugin/notes.h"
#include "passes/plugin/target.h"

namespace looptune {

/// Attaches the lock's hints to the loops that they name. `file` is the module's source path in the lock.
void applyLock(llvm::Module &module, const Lock &lock, const std::string &file, const BuildTarget &target,
               llvm::FunctionAnalysisManager &analyses, Notes &notes);

/// Takes `unroll(full)` off a loop whose trip count has turned out to be past the limit on copies.
void limitFullUnrolling(llvm::Loop &loop, llvm::ScalarEvolution &evolution, Notes &notes);

} // namespace looptune
