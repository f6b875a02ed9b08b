// What every writer of loops needs.
#pragma once

#include "passes/transform/plan/parts.h"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// `start + count * step`, for an integer or a pointer, or for vectors of them.
llvm::Value *advance(llvm::IRBuilder<> &ir, llvm::Value *start, llvm::Value *step, llvm::Value *count);

/// Of two partial results of a reduction.
llvm::Value *combine(llvm::IRBuilder<> &ir, llvm::RecurKind kind, llvm::Value *one, llvm::Value *other);

/// A phi or an address that moves steadily, with its start and step as values before its loop.
struct Progression {
  llvm::PHINode *phi = nullptr;
  llvm::Value *start = nullptr;
  llvm::Value *step = nullptr;

  /// In the iteration with this number, or with each of these numbers.
  llvm::Value *at(llvm::IRBuilder<> &ir, llvm::Value *iteration) const;
};

/// The numbers from `first` on, in 64 bits.
llvm::Value *laneNumbers(llvm::IRBuilder<> &ir, llvm::Value *first, unsigned count);

/// Writes a loop that runs `count` times, which must be above 0, and leaves the builder after it. Returns its
/// latch.
llvm::BranchInst *writeCountedLoop(llvm::IRBuilder<> &ir, llvm::Value *count,
                                   llvm::function_ref<void(llvm::Value *number)> writeBody);
/// The same for a count that may be 0. LLVM is to leave the loop alone.
llvm::BranchInst *repeat(llvm::IRBuilder<> &ir, llvm::Value *count,
                         llvm::function_ref<void(llvm::Value *number)> writeBody);

/// Leaves only the part in a copy of the nest's `blocks`. Some blocks may be unreachable afterwards.
void cutDownTo(const Part &part, llvm::ArrayRef<llvm::BasicBlock *> blocks,
               llvm::function_ref<llvm::Value *(llvm::Value *)> copyOf);

/// Reads the floating-point modes and flags, through a variable of its own.
llvm::LoadInst *readFloatState(llvm::IRBuilder<> &ir);

/// Variables that become registers once the code that uses them is complete.
class Variables {
public:
  explicit Variables(llvm::Function &function) : function_(function) {}

  llvm::AllocaInst *make(llvm::Type *type);
  void promote();

private:
  llvm::Function &function_;
  std::vector<llvm::AllocaInst *> made_;
};

/// Carries over what still holds of the metadata of an access, or of a loop's latch, among other iterations.
/// If the nest declares scopes, they hold only within one iteration.
void copyMetadata(bool declaresScopes, const llvm::Instruction &from, llvm::Instruction &to);

/// For a copy of a loop that only does what the hinted one leaves.
void leaveUnhinted(llvm::Loop &loop);

/// Metadata for a loop that LLVM is to leave as it is.
llvm::MDNode *untouchedLoopId(llvm::LLVMContext &context);

} // namespace looptune
