#pragma once

#include "passes/transform/emit/loops.h"
#include "passes/transform/plan/groups.h"

namespace looptune {

/// The terms of a GroupedLoop, as values in its preheader.
struct Preamble {
  llvm::BasicBlock *header = nullptr;
  llvm::Value *trips = nullptr;
  std::vector<Progression> inductions;
  /// The addresses of the model's delayed loads.
  std::vector<Progression> delayed;
  /// By stage.
  std::vector<llvm::Value *> isSafe;
  llvm::DenseMap<const llvm::Instruction *, llvm::Value *> strides{0};
  /// Of the loops with row blocks.
  llvm::DenseMap<const llvm::BasicBlock *, llvm::Value *> innerTrips{0};
};

/// What a group's body is written from.
struct LaneGroup {
  const NestModel &model;
  const VectorBody &body;
  const Preamble &preamble;
  const llvm::LoopInfo &loops;
  Variables &variables;
  unsigned size = 0;
  /// It only does what wider groups leave, which is not worth unrolling its inner loops for.
  bool isForRemainder = false;
  /// The number of the group's first iteration, as a 64-bit integer.
  llvm::Value *first = nullptr;
  /// Of a group that may be partial: the lanes that run.
  llvm::Value *mask = nullptr;
  /// For each reduction, the variables that hold its partial results: one vector, one count, or one for each
  /// iteration.
  std::vector<std::vector<llvm::AllocaInst *>> partials;
  /// The variables that hold the phis that are delayed, scans or ordered, from one group to the next.
  llvm::MapVector<llvm::PHINode *, llvm::AllocaInst *> carried;

  /// What the model's delayed value with this index is in each iteration of the group.
  std::vector<llvm::Value *> readDelayed(llvm::IRBuilder<> &ir, std::size_t index) const;
  /// Writes the ordered work of one iteration. `valueIn` gives what that computed before. If the work lies
  /// under branches, `start` is the block from which it is followed.
  void writeTurn(llvm::IRBuilder<> &ir, llvm::function_ref<llvm::Value *(llvm::Value *)> valueIn,
                 llvm::BasicBlock *start = nullptr) const;
};

/// What each lane of a polynomial hash is multiplied by in the end.
llvm::Constant *weightsOf(const Carried &hash, unsigned size);

// These write one group's work at the builder's place, and leave the builder after it.
void writeVectors(llvm::IRBuilder<> &ir, const LaneGroup &group);
void writeJammed(llvm::IRBuilder<> &ir, const LaneGroup &group);

} // namespace looptune
