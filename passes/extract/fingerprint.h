#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// A digest of all the IR that `entry` reaches, without names, paths and line numbers.
/// It is much quicker on a module that has no debug information.
std::string fingerprint(const llvm::Function &entry);

} // namespace looptune
