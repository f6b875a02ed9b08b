// The form in which a copy of a nest is modelled.
#pragma once

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Runs LLVM's simplification of functions.
void simplify(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
/// Brings all the function's loops into simplified and LCSSA form.
void canonicalise(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
/// Does that to a simplified copy, and gives its addresses the form in which they are examined.
void prepareNests(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
/// LLVM keeps `row[i - 1]` in a register only late, and cannot once a loop walks several rows.
void forwardStores(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
