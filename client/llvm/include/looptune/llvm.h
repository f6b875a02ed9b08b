// For a program that makes LLVM IR itself, as a JIT does. See docs/client-library.md.
#pragma once

#include "looptune/v1/service.pb.h"

#include <llvm/Support/Error.h>

namespace llvm {
class Module;
}

namespace looptune {

/// The module, which should not be optimised yet, as a kernel that is compiled at -O3 for the daemon's CPU.
v1::Kernel kernelOf(const llvm::Module &module);

/// Puts each winner of the answer on its loop, and returns how many there were. The module must be as it was
/// when its kernel was made. On an error it is unchanged.
llvm::Expected<unsigned> attachWinners(llvm::Module &module, const v1::Answer &answer);

} // namespace looptune
