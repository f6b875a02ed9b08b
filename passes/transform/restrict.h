// Advice to add `restrict` is tried in a copy of the real program before it is given.
#pragma once

#include "passes/formats/listing.h"
#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SetVector.h>

namespace looptune {

/// The parameters on which `restrict` would keep an unoptimised loop's stores from aliasing other accesses.
llvm::SetVector<llvm::Argument *> restrictableIn(const llvm::Loop &loop);

/// Adds `noalias` to the restrictable parameters of the marked loops, as if the source had `restrict`.
void assumeRestrict(llvm::Module &module, llvm::ArrayRef<Mark> marks);

/// Adds `noalias` to each parameter that a lifted nest, which is already simplified, stores through.
void restrictStoredArrays(llvm::Function &function);

} // namespace looptune
