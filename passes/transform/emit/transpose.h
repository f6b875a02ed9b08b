// Lanes that each walk along a row of their own, as in a matrix times a vector, would load and store one
// element at a time. Instead the inner loop is unrolled, each lane loads or stores 16 bytes of its row, and
// shuffles turn rows into columns and back.
#pragma once

#include <llvm/IR/PassManager.h>

namespace looptune {

/// The function must be simplified, with its loops in simplified and LCSSA form.
void transposeColumns(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
