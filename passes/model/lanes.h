// What differs between neighbouring iterations of an outer loop if they run side by side, as *lanes*.
//
//   for (x = 0; x < width; x++) {              x varies
//     z = 0;                                   z is uniform at first, but varies through the loop below
//     for (n = 0; n < limit && z < 4; n++)     the loop diverges, since lanes leave it at different times
//       z = z * z + c[x];                      n is uniform in it, for all lanes that still run agree on it
//     steps[x] = n;                            here n varies, and all lanes run together again
//   }
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>

namespace looptune {

struct Lanes {
  /// Values that may differ between lanes, and instructions whose effect each lane must have.
  llvm::DenseSet<const llvm::Value *> varying;
  /// Those of them that come from a load, or from a choice that lanes make differently.
  llvm::DenseSet<const llvm::Value *> irregular;
  /// For a block that only some lanes may run: the block at which that set of lanes is formed.
  llvm::DenseMap<const llvm::BasicBlock *, const llvm::BasicBlock *> masks;
  /// Blocks that lanes may enter by different edges, or at different times.
  llvm::DenseSet<const llvm::BasicBlock *> joins;
  /// For a block that runs exactly when an earlier one of its loop does: that one.
  llvm::DenseMap<const llvm::BasicBlock *, const llvm::BasicBlock *> follows;
  /// The nest's blocks, each after all that lead to it other than by a back edge.
  std::vector<llvm::BasicBlock *> order;

  [[nodiscard]] bool varies(const llvm::Value *value) const { return varying.contains(value); }
  /// What the address or index grows by from one lane to the next, in 64 bits. Null if that is not one
  /// amount. Parts that all lanes agree on may be anything.
  const llvm::SCEV *strideOf(const llvm::SCEV *value, const llvm::Loop &loop,
                             llvm::ScalarEvolution &evolution, bool &assumesNoWrap) const;
  [[nodiscard]] bool diverge() const { return !masks.empty() || !joins.empty(); }
};

/// The loop's own phis vary, and so do `seeds`. Its inner loops must have preheaders and single latches. In a
/// group that `isPartial`, only the first few lanes run, so even the header has a mask.
Lanes findLanes(llvm::Loop &loop, const llvm::LoopInfo &loops, const llvm::DominatorTree &dominators,
                llvm::ArrayRef<llvm::Instruction *> seeds = {}, bool isPartial = false);

} // namespace looptune
