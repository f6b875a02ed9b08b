#pragma once

#include "passes/hint/settings.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Reads the hint in a loop ID, which may be null. Source locations and facts about the loop are left out.
Hint readHint(const llvm::MDNode *loopId);

Settings settingsOf(const llvm::Loop &loop);

/// Makes a loop ID from `hint` and the locations and facts of `old`. ivdep refers to `accessGroup`.
llvm::MDNode *writeHint(llvm::LLVMContext &context, const llvm::MDNode *old, const Hint &hint,
                        llvm::MDNode *accessGroup);

/// Makes a loop ID: a distinct node whose operands are the node itself and `properties`.
llvm::MDNode *makeLoopId(llvm::LLVMContext &context, llvm::ArrayRef<llvm::Metadata *> properties);

void addProperty(llvm::Loop &loop, llvm::Metadata *property);
void removeProperties(llvm::Loop &loop, llvm::function_ref<bool(std::string_view key)> unwanted);

/// The string that names a property: the node itself, or a tuple's first operand. Otherwise empty.
std::string_view propertyKey(const llvm::Metadata *property);

} // namespace looptune
