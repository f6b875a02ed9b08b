// For a program that makes LLVM IR itself, as a JIT does. See docs/client-library.md.
#pragma once

#include "looptune/v1/service.pb.h"

#include <llvm/Support/Error.h>

namespace llvm {
class Module;
class PassBuilder;
} // namespace llvm

namespace looptune {

/// The module, which should not be optimised yet, as a kernel that is compiled at -O3 for the daemon's CPU.
v1::Kernel kernelOf(const llvm::Module &module);

/// Puts each winner of the answer on its loop, and returns how many there were. The module must be as it was
/// when its kernel was made. On an error it is unchanged.
llvm::Expected<unsigned> attachWinners(llvm::Module &module, const v1::Answer &answer);

/// As attachWinners, but with the best of all hints. Guards do nothing unless the pipeline has addGuardPass.
llvm::Expected<unsigned> attachGuardedWinners(llvm::Module &module, const v1::Answer &answer);

/// Makes the default pipelines that `builder` builds from now on carry out guards. It also turns on LLVM's
/// unroll-and-jam for the whole process, which acts only on loops that ask for it.
void addGuardPass(llvm::PassBuilder &builder);

} // namespace looptune
