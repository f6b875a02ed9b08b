#pragma once

#include <llvm/IR/Function.h>

namespace looptune {

/// Marks a function that is weak only while it is optimised; see passes/plugin/interposition.h.
constexpr const char *weakenedAttribute = "looptune-weakened";

/// Whether another library could take the function's place at load time, though its source is not weak.
inline bool isReplaceableAtLoad(const llvm::Function &function) {
  return function.hasFnAttribute(weakenedAttribute) ||
         (!function.isDeclaration() && function.hasExternalLinkage() && function.isInterposable());
}

} // namespace looptune
