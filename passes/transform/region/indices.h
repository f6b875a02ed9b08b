// Where an inner loop is skipped for `j == 0`, LLVM knows that `j * n` is 0 on that way, and makes the index
// after the loop a phi of 0 and `j * n`. An address made from such a phi is linear, but does not look it.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Replaces each such phi by its general case. The loops must be in simplified form.
void restoreIndices(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
