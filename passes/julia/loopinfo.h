#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Lowers both forms of Julia's loopinfo: strings in a loop ID, and older calls of `julia.loopinfo_marker`.
/// `julia.simdloop` lets the loop's reductions reassociate, `julia.ivdep` marks its accesses parallel, and
/// every other node stays as it is. A marker outside any loop is dropped with a warning.
void lowerLoopinfo(llvm::Function &function);

} // namespace looptune
