// What shows that memory near a pointer can be read before a nest, although the nest reads it only under a
// condition. In `if (wet[i]) p->depth[i] += 1`, a load of `p->count` before the loop shows it of p's page.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <optional>

namespace looptune {

/// A parameter's attribute, with what readableOffsetOf gives for it as its function starts.
constexpr const char *readableAttribute = "looptune-readable-at";

/// Gives it to each dummy argument of Fortran that is a descriptor. Once the function is simplified, a
/// component of a derived type looks the same, and that may lie anywhere.
void noteDescriptors(llvm::Function &function);

/// The offset from the pointer of a byte that can be read as the nest starts, unless the pointer is null.
std::optional<std::int64_t> readableOffsetOf(const llvm::Value &pointer, const llvm::Loop &nest,
                                             const llvm::DominatorTree &dominators);

/// LLVM takes a reference to be valid throughout its function, although the function may delete the object.
bool mayBeFreedBefore(const llvm::Value &pointer, const llvm::Loop &nest);

} // namespace looptune
