// Values that LLVM cannot know, with which code keeps a meaning that LLVM would otherwise optimise away.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// A quiet NaN, or a zero, of a floating-point type or a vector of one. It is loaded at the function's start.
llvm::Value *opaqueNan(llvm::Function &function, llvm::Type *type);
llvm::Value *opaqueZero(llvm::Function &function, llvm::Type *type);

/// The floating-point constant again, as a value that LLVM cannot fold.
llvm::Value *opaqueCopyOf(llvm::Function &function, llvm::Constant &number);

/// The condition again, *veiled*: LLVM cannot tell that the two are equal. Veils are lifted once the
/// optimiser is done, and each comparison under one is then made by a quiet instruction (quiet.h).
llvm::Value *veil(llvm::IRBuilder<> &ir, llvm::Value *condition);
/// Whether the condition is used only under veils.
bool isVeiled(const llvm::Value &condition);
/// The loads that make the function's veils. Each reads 0.
std::vector<llvm::LoadInst *> veilsIn(llvm::Function &function);

/// The value again, *held*: LLVM moves nothing that uses it to where it would not run. Each hold must be
/// released before code is generated. `like` is the hold that this one stands for, if any.
llvm::Value *hold(llvm::IRBuilder<> &ir, llvm::Value *value, const llvm::CallInst *like = nullptr);
bool isHold(const llvm::Value &value);
void releaseHold(llvm::Instruction &hold);

} // namespace looptune
