#pragma once

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace llvm {
class AAResults;
class Loop;
} // namespace llvm

namespace looptune {

/// Writes on the copies of a nest's accesses which of them LLVM knows to be apart. It knows that from
/// allocations, `restrict` and escapes elsewhere in the function, and without it would add checks that the
/// program lacks.
void copyAliasFacts(const llvm::Loop &nest, llvm::AAResults &aliases, llvm::ValueToValueMapTy &copies);

} // namespace looptune
