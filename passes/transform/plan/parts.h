// A nest is distributed by running one copy of it for each part of its stores.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SetVector.h>

namespace llvm {
class PostDominatorTree;
}

namespace looptune {

/// Some of a nest's stores, with all that computes their operands or decides whether they run.
struct Part {
  llvm::SetVector<llvm::Instruction *> needed;
  /// For each branch that is not needed: where its ways meet again.
  std::vector<std::pair<llvm::BasicBlock *, llvm::BasicBlock *>> shortcuts;
};

/// The inductions and the exit tests of the `recounted` loops are going to be made anew, so they need only
/// their starts.
Part partOf(llvm::ArrayRef<llvm::Instruction *> stores, const llvm::Loop &nest,
            const llvm::PostDominatorTree &later, llvm::ArrayRef<llvm::Loop *> recounted = {});

} // namespace looptune
