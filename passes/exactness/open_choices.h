// IR leaves two choices to the code generator that change a result:
//
//  - which product, if any, a Fortran sum is fused with. flang allows all of them, and x86 fuses a product
//    that has no other use and ends up in the sum's block;
//  - which zero `fmax` or `fmin` gives for +0 and -0. x86 gives the first operand.
//
// Both depend on all that the optimiser does to the loop. So a rehearsal finds the way that the plain build
// goes, and a hint holds only if that is one way throughout, and the hinted code goes the same.
#pragma once

#include "passes/ir/pipeline.h"

#include <llvm/ADT/DenseMap.h>

namespace looptune {

enum class Way : std::uint8_t {
  /// Different in different places of the code, or not to be told.
  Unknown,
  Unfused,
  FusedWithFirst,
  FusedWithSecond,
  /// A product that is fused with a sum that it reaches through memory or from another loop.
  FusedAfar,
  FirstZero
};
inline bool isFused(Way way) {
  return way == Way::FusedWithFirst || way == Way::FusedWithSecond;
}
using Ways = llvm::DenseMap<const llvm::Instruction *, Way>;

/// A `maxnum` or `minnum`; a sum or difference that the flags allow to be fused; and such a product.
bool isExtreme(const llvm::Value &value);
bool isSum(const llvm::Value &value);
bool isProduct(const llvm::Value &value);
/// The product that an operand of the sum is, or is the negative of. Null if it is neither.
llvm::Instruction *productAt(const llvm::Instruction &sum, unsigned side);
/// Whether the function is in Fortran, has a product, and is for a CPU that fuses.
bool mayFuseIn(const llvm::Function &function);

/// Whether the instruction is a minimum or maximum that may meet zeros of both signs, and choose either.
bool mayTie(const llvm::Instruction &instruction);
/// Whether it is one for which constant folding may choose another zero than the CPU.
bool mayFoldToOtherZero(const llvm::Instruction &instruction);
/// Whether the loop has such a choice, or may be unrolled away between a product and its sum.
bool hasOpenChoice(const llvm::Loop &loop);

/// Runs the pipeline's second half on a copy of the functions, after `prepare` has seen each of its loops.
Ways rehearseChoices(llvm::ArrayRef<const llvm::Function *> functions, const PipelineOptions &options,
                     llvm::function_ref<void(llvm::Loop &)> prepare = nullptr);

/// Whether each open choice in the loop goes one known way.
bool isSettled(const llvm::Loop &loop, const Ways &ways);

/// Reports each hinted loop that is not settled, or in whose nest some choice goes another way with the hints
/// than without. The two callbacks take a rehearsal's loop to those states, and may be null.
void forEachChangedChoice(llvm::Module &module, const PipelineOptions &options,
                          llvm::function_ref<bool(const llvm::Loop &)> isHinted,
                          llvm::function_ref<void(llvm::Loop &)> makePlain,
                          llvm::function_ref<void(llvm::Loop &)> makeHinted,
                          llvm::function_ref<void(llvm::Loop &)> report);

/// Spells the sum as the fused operation that `way` names.
void fuse(llvm::Instruction &sum, Way way);
/// Spells a `maxnum` or `minnum` as the comparisons that x86 makes, which no pass turns round. Returns the
/// one by size.
llvm::Instruction &spellOutExtreme(llvm::Instruction &extreme);

} // namespace looptune
