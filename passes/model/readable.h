// What shows that memory near a pointer can be read before a nest, although the nest reads it only under a
// condition. In `if (wet[i]) p->depth[i] += 1`, a load of `p->count` before the loop shows it of p's page.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <optional>

namespace looptune {

/// An outlined nest's parameter has this attribute, with what readableOffsetOf gave in the nest's function.
constexpr const char *readableAttribute = "looptune-readable-at";

/// The offset from the pointer of a byte that can be read as the nest starts, unless the pointer is null.
std::optional<std::int64_t> readableOffsetOf(const llvm::Value &pointer, const llvm::Loop &nest,
                                             const llvm::DominatorTree &dominators);

/// LLVM takes a reference to be valid throughout its function, although the function may delete the object.
bool mayBeFreedBefore(const llvm::Value &pointer, const llvm::Loop &nest);

} // namespace looptune
