// Takes a nest into a function of its own, be that a lifted kernel or a guarded copy.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PassManager.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

/// The values that a nest takes from its function.
struct Boundary {
  llvm::SetVector<llvm::Value *> parameters;
  /// These are recomputed in the copy, operands first, so that LLVM sees how addresses and bounds relate.
  llvm::SetVector<llvm::Instruction *> recomputed;
};
Boundary boundaryOf(const llvm::Loop &nest);

/// Copies a nest into a function of its own, which may be in another module.
class Outliner {
public:
  /// Fills a new exit block, which starts with the copies of the original's phis. Exits count from 0, in the
  /// order of exitsOf().
  using ExitWriter =
      llvm::function_ref<void(llvm::IRBuilder<> &ir, llvm::BasicBlock &original, unsigned number)>;

  /// The first parameters of `function` stand for the boundary's. In another module, `copies` must have the
  /// globals.
  Outliner(const llvm::Loop &nest, const Boundary &boundary, llvm::Function &function,
           llvm::ValueToValueMapTy &copies)
      : nest_(nest), boundary_(boundary), function_(function), copies_(copies) {}

  /// A call in the copy never unwinds, so these leave out the handlers of exceptions.
  static llvm::SmallVector<llvm::BasicBlock *> exitsOf(const llvm::Loop &nest);

  /// What is recomputed goes to the start of the function's entry block, and `preheader` is ended with a
  /// branch to the nest. `analyses` must know the nest's function.
  void run(llvm::BasicBlock &preheader, llvm::FunctionAnalysisManager &analyses, ExitWriter writeExit);

private:
  const llvm::Loop &nest_;
  const Boundary &boundary_;
  llvm::Function &function_;
  llvm::ValueToValueMapTy &copies_;
};

/// Copies the attributes that steer code generation. The others describe the old body.
void copyCodeAttributes(const llvm::Function &from, llvm::Function &to);

} // namespace looptune
