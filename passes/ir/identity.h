#pragma once

#include "passes/formats/lock.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// The name that identifies a function. Its outlined OpenMP regions share one, since -g renames them. So do
/// the instantiations of a Rust function, whose symbols differ only in a hash that does not last.
std::string identityName(const llvm::Function &function);

/// A function's attribute whose value goes into the identity of each of its loops.
constexpr const char *dependsOnAttribute = "looptune-depends-on";

/// On a function that looptune has put between a call and its callee. Its value is that callee's name.
constexpr const char *standsForAttribute = "looptune-stands-for";

/// A digest of the unoptimised function's own instructions, without names and source locations.
std::string digestOfCode(const llvm::Function &function);

/// Visits each loop of the functions that are `wanted`, outer before inner. The module must be unoptimised.
/// `file` is the path of its source, as written in a lock.
void forEachIdentity(llvm::Module &module, const std::string &file,
                     llvm::function_ref<bool(const llvm::Function &)> wanted,
                     llvm::function_ref<void(llvm::Loop &, const LoopIdentity &)> visit);

/// Whether only its file tells the function from others of the same name. Fortran's names are all unique.
bool isInternal(const llvm::Function &function);

/// The version of the running LLVM, which may be a later patch than the plugin was built with.
std::string llvmVersion();

/// Whether a compiler may use the CPU feature unasked. The others do not count, because a virtual machine
/// hides many that the CPU's name implies.
bool compilerMayUse(llvm::StringRef feature);

/// A 128-bit BLAKE3 hash, in hex.
std::string digest(std::string_view bytes);

} // namespace looptune
