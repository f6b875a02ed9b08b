// All variants of a kernel run on one copy of its data, so that their results and cache behaviour compare.
#pragma once

#include <string>
#include <vector>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace looptune {

/// Turns a copy of the kernel into the module that owns its data and constructors.
void exportData(llvm::Function &entry);

/// Makes an optimised variant of `original` refer to that module's data. Returns the writable globals' names.
std::vector<std::string> importData(llvm::Module &variant, const llvm::Module &original);

} // namespace looptune
