#pragma once

#include "passes/hint/lock.h"

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/StringRef.h>

namespace llvm {
class Function;
class Loop;
class Module;
} // namespace llvm

namespace looptune {

/// A function's name in an identity. The bodies of its OpenMP regions share one, since -g renames them.
llvm::StringRef identityName(const llvm::Function &function);

/// Visits each loop of the functions that are `wanted`, outer before inner. The module must be unoptimised.
/// `file` is its source, as a lock has it.
void forEachIdentity(llvm::Module &module, const std::string &file,
                     llvm::function_ref<bool(const llvm::Function &)> wanted,
                     llvm::function_ref<void(llvm::Loop &, const LoopIdentity &)> visit);

/// Whether it takes its file to tell the function from others of its name. Fortran's names are all unique.
bool isInternal(const llvm::Function &function);

/// Of the LLVM that is running, which may be a later patch than the plugin was built with.
std::string llvmVersion();

/// A virtual machine hides many features that a CPU's name implies, but no compiler uses those unasked.
bool compilerMayUse(llvm::StringRef feature);

} // namespace looptune
