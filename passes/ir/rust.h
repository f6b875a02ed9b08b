// What is particular to the IR that rustc makes.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace llvm {
class DILocation;
}

namespace looptune {

/// Whether the scope lies in the source of Rust's standard library.
bool isOfRustLibrary(const llvm::DIScope &scope);

/// rustc inlines much of its library before LLVM runs. This is the user's own line that such code stands
/// for, or the location itself if there is none.
const llvm::DILocation *usersLocation(const llvm::DILocation *location);

/// The user's line for the loop; null if it has none.
const llvm::DILocation *usersStartOf(const llvm::Loop &loop);

/// Whether it is a closure's body, which has no name by which a user could ask for it.
bool isRustClosure(const llvm::Function &function);

} // namespace looptune
