// Advice to add `restrict` is tried in a copy of the real program before it is given.
#pragma once

#include "passes/hint/listing.h"

#include <llvm/ADT/SetVector.h>

namespace llvm {
class Argument;
class Loop;
class Module;
} // namespace llvm

namespace looptune {

/// As ListedLoop::restrictable, for a loop that is not optimised yet.
llvm::SetVector<llvm::Argument *> restrictableIn(const llvm::Loop &loop);

/// Compiles the functions of these loops as if the source had `restrict` on those parameters.
void assumeRestrict(llvm::Module &module, llvm::ArrayRef<Mark> marks);

} // namespace looptune
