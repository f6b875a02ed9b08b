#pragma once

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// Keeps operations from raising a flag where a condition is false, by giving them a quiet NaN there. That
/// passes through arithmetic without a flag, so a whole expression needs it only at its leaves:
///
///   if (b != 0) s += a / b;    ==>    s = b != 0 ? s + (b != 0 ? a : NaN) / b : s;
class Silencer {
public:
  /// LLVM must not know `runs` to be the condition under which the results are used, or it would undo this.
  explicit Silencer(llvm::Value *runs) : runs_(runs) {}

  /// Takes the instructions of one block in order, also those that raise nothing. It may replace one.
  void silence(llvm::Instruction &instruction);

private:
  void giveNan(llvm::Instruction &operation, llvm::MutableArrayRef<llvm::Use> operands);

  llvm::Value *runs_;
  llvm::SmallPtrSet<const llvm::Value *, 16> nans_;
  llvm::DenseMap<const llvm::Value *, llvm::Value *> replacements_;
};

/// Veils the comparison's result, so that it is made quietly.
void veilComparison(llvm::Instruction &comparison);
/// If the instruction is a comparison by size, a minimum or a maximum, makes that quiet and returns true.
bool compareQuietly(llvm::Instruction &instruction);

} // namespace looptune
