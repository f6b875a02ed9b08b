// Where a condition shows that `log` or `fmod` cannot fail, LLVM makes an operation of the call that it takes
// to have no effect, and then feels free to run that ahead of the condition:
//
//   a[i] = b[i] > 0 ? logf(b[i]) : 0;
//
// The operation still calls libm, which sets errno. So errno depends on the shape of the code.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Notes whether the module's code may rely on errno from such a function. Call it before any optimisation.
void noteErrnoUse(llvm::Module &module);

/// Whether the block has such an operation, in a module that may rely on errno.
bool hidesErrno(const llvm::BasicBlock *block);

} // namespace looptune
