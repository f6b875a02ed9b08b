// The Julia package cuts each nest out of a method, as a function of two pointers: to its inputs, and to the
// room for its results (client/julia/src/outline.jl). Such a function calls nothing of Julia's, throws
// nothing and has no safepoint, so what is compiled from it here is both timed by the worker and called by
// Julia.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/Support/Error.h>

namespace looptune {

class Pipeline;

/// Whether the module is Julia's IR of such a function.
bool isJuliaNest(const llvm::Module &module);

/// Makes it a lifted nest, whose loops have the marks that the package gave them. Fails if it still needs
/// Julia's runtime.
llvm::Error liftJuliaNest(llvm::Module &module, const Pipeline &pipeline);

} // namespace looptune
