// What the CPU that a function is compiled for can do.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Whether the function's CPU or its features imply this one, which is spelled with its `+`.
bool hasFeature(const llvm::Function &function, llvm::StringRef feature);

/// Whether the code generator may fuse a product with a sum.
bool fuses(const llvm::Function &function);

} // namespace looptune
