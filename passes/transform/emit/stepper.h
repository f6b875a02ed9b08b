#pragma once

#include "passes/transform/emit/loops.h"

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

/// Writes copies of the blocks at the builder's place, and leaves it at the end of the last one's, which has
/// no branch. The first is entered there, and `copies` must have the values of its phis. A branch out of the
/// blocks is taken never to leave.
void copyBlocks(llvm::IRBuilder<> &ir, llvm::ArrayRef<llvm::BasicBlock *> blocks,
                llvm::ValueToValueMapTy &copies, bool declaresScopes);

/// Runs iterations of a loop somewhere else. What the loop carries lives in variables meanwhile.
class Stepper {
public:
  Stepper(llvm::IRBuilder<> &ir, Variables &variables, const llvm::Loop &loop, bool declaresScopes);

  /// Gives the phis the values that they have as the loop starts.
  void start();
  void set(const llvm::PHINode &phi, llvm::Value *value) { ir_.CreateStore(value, reached_.lookup(&phi)); }
  /// What the phi would be in the next iteration.
  llvm::Value *get(const llvm::PHINode &phi) { return ir_.CreateLoad(phi.getType(), reached_.lookup(&phi)); }
  /// Fills `copies` with the iteration's values.
  void writeIteration(llvm::ValueToValueMapTy &copies, bool keepsHints);
  void writeIteration(bool keepsHints) {
    llvm::ValueToValueMapTy copies;
    writeIteration(copies, keepsHints);
  }

  /// What stands for the values from outside the loop, where they are not themselves.
  llvm::ValueToValueMapTy outside;

private:
  llvm::IRBuilder<> &ir_;
  const llvm::Loop &loop_;
  bool declaresScopes_;
  llvm::DenseMap<const llvm::PHINode *, llvm::AllocaInst *> reached_;
};

/// Lets `write` run the first iterations of a loop, which leaves only at its end, with the builder before it.
/// It returns how many it has run, at most `most`. The loop then does the rest, with no hint.
void runAhead(llvm::IRBuilder<> &ir, llvm::Loop &loop, Stepper &stepper, llvm::Value *trips,
              llvm::function_ref<llvm::Value *(llvm::Value *most)> write);

/// The value's copy, or the value itself if it has none.
llvm::Value *copyIn(const llvm::ValueToValueMapTy &copies, llvm::Value *value);

} // namespace looptune
