// Probes for what the checks' own inputs may cause, since they do not know a function's preconditions: an
// access outside an array, or a read of a variable that was never set.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Reports the function's locals to trace_symbols::object, and the globals too if nothing calls it. Each
/// local gets a gap behind it. A variable in a register that was never set gets a value from
/// trace_symbols::junk.
void probeObjects(llvm::Function &function);

} // namespace looptune
