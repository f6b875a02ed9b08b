#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// In the functions that have `trappingAttribute`, keeps floating-point arithmetic behind the conditions that
/// the source puts before it, as GCC does. LLVM would compute `b != 0 ? 1 / b : 0` first and choose after.
/// Its own mode for this makes all arithmetic opaque, which would leave no loop to tune.
void pinConditionalArithmetic(llvm::Module &module);

} // namespace looptune
