#pragma once

#include <llvm/ADT/STLFunctionalExtras.h>

#include <memory>
#include <vector>

namespace llvm {
class Function;
class GlobalValue;
class Module;
} // namespace llvm

namespace looptune {

/// The functions and globals that `root` refers to at any remove: itself first, then in order of first use.
/// A function for which `stopAt` holds is left out, with all that only it leads to.
std::vector<const llvm::GlobalValue *>
reachableFrom(const llvm::GlobalValue &root,
              llvm::function_ref<bool(const llvm::Function &)> stopAt = nullptr);

/// A module with `entry`, made external, all that it reaches, and the constructors if they touch any of that.
/// Internal symbols that the rest of the module uses stay as opaque to the optimiser as they were.
std::unique_ptr<llvm::Module> extractKernel(const llvm::Function &entry);

/// Removes what extractKernel added to stand for the rest of the module. For use after optimisation.
void dropStandIn(llvm::Module &module);

} // namespace looptune
