#pragma once

#include "passes/hint/hint.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/STLFunctionalExtras.h>

namespace llvm {
class LLVMContext;
class Loop;
class MDNode;
class Metadata;
} // namespace llvm

namespace looptune {

/// The hint in a loop ID, which may be null. Places and facts about the loop are no part of it.
Hint readHint(const llvm::MDNode *loopId);

/// A loop ID with the places and facts of `old` and the properties of `hint`. `accessGroup` goes to ivdep.
llvm::MDNode *writeHint(llvm::LLVMContext &context, const llvm::MDNode *old, const Hint &hint,
                        llvm::MDNode *accessGroup);

/// A distinct node of itself and `properties`.
llvm::MDNode *makeLoopId(llvm::LLVMContext &context, llvm::ArrayRef<llvm::Metadata *> properties);

void addProperty(llvm::Loop &loop, llvm::Metadata *property);
void removeProperties(llvm::Loop &loop, llvm::function_ref<bool(std::string_view key)> unwanted);

/// As HintNode::key.
std::string_view propertyKey(const llvm::Metadata *property);

} // namespace looptune
