// The accesses that a group makes lane by lane, and how far they may be moved.
//
// To LLVM, one lane's store may hit another lane's row. The plan has tested that it does not, so the vector
// code marks each such access with its lane, and each loop that stays within one group.
#pragma once

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>

namespace looptune {

/// A vector whose every lane is loaded, or stored, by itself.
struct Column {
  llvm::Value *vector = nullptr;
  llvm::SmallVector<llvm::Instruction *> lanes;

  [[nodiscard]] unsigned bytes() const { return vector->getType()->getScalarSizeInBits() / 8; }
};

/// Those of 32-bit and 64-bit elements, in the block's order.
std::vector<Column> loadedColumnsIn(llvm::BasicBlock &block);
std::vector<Column> storedColumnsIn(llvm::BasicBlock &block);

void markLane(llvm::Instruction &access, unsigned lane);
void markWithinGroup(llvm::Instruction &latch);
/// Removes the marks of loops, and those of the accesses that are not in a marked loop of one block. Must
/// come before mayMove(), and before loops are unrolled.
void settleMarks(llvm::Function &function, const llvm::LoopInfo &loops);
/// Gives `to` the mark that all of `from` have, if there is one.
void copyMark(llvm::ArrayRef<llvm::Value *> from, llvm::Instruction &to);
void removeMarks(llvm::Function &function);

/// Whether the load or store would run, and do the same, at that other place in its block.
bool mayMove(const llvm::Instruction &access, const llvm::Instruction &place, llvm::AAResults &aliases,
             llvm::ScalarEvolution &evolution);

} // namespace looptune
