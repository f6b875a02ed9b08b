// Lanes that each walk along a row of their own, as in a matrix times a vector, would load one element at a
// time. Instead the inner loop is unrolled, each lane loads 16 bytes of its row, and shuffles turn rows into
// columns.
#pragma once

#include <llvm/IR/PassManager.h>

namespace looptune {

/// The function must be simplified, with its loops in simplified and LCSSA form.
void transposeLoads(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
