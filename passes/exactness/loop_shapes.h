#pragma once

#include "passes/model/own_analyses.h"

namespace looptune {

/// What the vectoriser and the last unroller can make of a function's loops. A *forced* loop may get any
/// hint, and the others are held to LLVM's own limits.
class LoopShapes : OwnAnalyses {
public:
  using OwnAnalyses::OwnAnalyses;

  [[nodiscard]] llvm::Loop *loopOf(const llvm::BasicBlock *block) const { return loops.getLoopFor(block); }

  /// Forces the loops of the nest, and each around it that could become an innermost loop. Loops that have a
  /// hint already are always forced, and so are bounded ones.
  void force(const llvm::Loop &nest);
  void forceAll() { forced_.insert_range(loops.getLoopsInPreorder()); }
  /// Takes the loop to be short, and so every loop whose count comes from the same values.
  void bound(const llvm::Loop &tested);

  /// Whether some hint could get the loop fully unrolled.
  bool isShort(const llvm::Loop &loop);
  /// Whether some iteration may be compiled separately, with its own values of the
  /// loop's variables.
  bool splitsOffIterations(llvm::Loop &loop);
  /// Whether all the loops that move the store's address, short of those that `later` is in too, may be fully
  /// unrolled together. Otherwise LLVM never learns what is stored where.
  bool fillsFewPlaces(const llvm::Instruction &store, const llvm::BasicBlock &later);
  /// The same for a load and an earlier store. Otherwise LLVM never learns which place is read.
  bool readsFewPlaces(const llvm::LoadInst &load, const llvm::Instruction &store);

private:
  [[nodiscard]] bool isForced(const llvm::Loop &loop) const;
  bool staysScalar(const llvm::Loop &loop);
  bool fitsUnrolled(const llvm::Loop &loop);
  bool mayBePeeled(llvm::Loop &loop);

  llvm::SmallPtrSet<const llvm::Loop *, 8> forced_;
  llvm::SmallPtrSet<const llvm::Loop *, 4> bounded_;
};

} // namespace looptune
