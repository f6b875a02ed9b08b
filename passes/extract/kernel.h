#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// `root`, then the functions and globals that it refers to transitively, in order of first use. A function
/// for which `stopAt` holds is left out, as is whatever only that function refers to.
std::vector<const llvm::GlobalValue *>
reachableFrom(const llvm::GlobalValue &root,
              llvm::function_ref<bool(const llvm::Function &)> stopAt = nullptr);

/// A module with `entry`, made external, all that it reaches, and the constructors if they touch any of that.
/// Internal symbols that the rest of the module uses stay as opaque to the optimiser as they were.
std::unique_ptr<llvm::Module> extractKernel(const llvm::Function &entry);

/// Removes the function that extractKernel added to stand for the rest of the module. Call after optimising.
void dropStandIn(llvm::Module &module);

} // namespace looptune
