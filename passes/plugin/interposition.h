// GCC lets a program replace a shared library's ordinary functions, but still inlines inline functions. With
// -fsemantic-interposition LLVM inlines neither. So the ordinary ones are weak while a file of GCC's is
// optimised, and that mode is off.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

void weakenReplaceableFunctions(llvm::Module &module);
void restoreReplaceableFunctions(llvm::Module &module);

} // namespace looptune
