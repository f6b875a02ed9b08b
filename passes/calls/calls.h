// The calls that looptune treats specially: through pointers, of failed assertions, and its own.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// In a lifted nest a *dispatcher* stands for a call through a pointer, which is its first argument. If the
/// recording shows one target that a guard could inline, this attribute of the dispatcher has its name.
constexpr const char *dispatcherAttribute = "looptune-dispatcher";
/// Whether the instruction is an indirect call, or the call of a dispatcher.
bool callsThroughPointer(const llvm::Instruction &instruction);
/// Whether a pointer that equals the function's address is sure to lead to its body in this module.
bool isKnownByAddress(const llvm::Function &function);

/// Whether the instruction is a direct call of a function whose body in this module is the one that runs.
bool callsKnownFunction(const llvm::Instruction &instruction);

/// The call with which the block, or one that it only leads to, ends the program for a failed assertion.
llvm::CallInst *failureIn(llvm::BasicBlock &block);
/// Whether the loop has a way out to such a block.
bool hasAssertion(const llvm::Loop &loop);

/// Whether it takes a sine or a cosine whose block takes the other too. The code generator then calls
/// `sincos`.
bool isHalfOfSincos(const llvm::Instruction &call);
/// Writes that half alone, for another angle.
llvm::Value *writeHalfOfSincos(llvm::IRBuilderBase &ir, const llvm::Instruction &half, llvm::Value *angle);

llvm::Value *writeErrnoAddress(llvm::IRBuilderBase &ir);

/// Marks the call that gives a shortened loop its limit, which the real program does not have.
constexpr const char *limitAttribute = "looptune-limit";

} // namespace looptune
