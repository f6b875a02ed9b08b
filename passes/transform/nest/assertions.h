// An assertion is an exit of its nest, and a nest with exits cannot run in groups. So while the nest is
// changed, each is a call that takes the condition. A group then fails if any of its iterations would.
#pragma once

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Does this in each nest of several loops. A search needs its exits as they are.
void foldAssertions(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
void unfoldAssertions(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
