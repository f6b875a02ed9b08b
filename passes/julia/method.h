#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/Support/Error.h>

namespace looptune {

/// Whether the module is Julia's `code_llvm` of a method.
bool isJuliaMethod(const llvm::Module &module);

/// Makes a lifted nest of a Julia method that takes one object, whose address is the frame. A loop that
/// carries `(looptune.mark, N)` gets the Nth mark. Julia's runtime is replaced by the least that lets the
/// method be timed: no collector, and libm for Julia's maths functions. The results may differ from Julia's.
llvm::Error liftJuliaMethod(llvm::Module &module);

/// The passes that Julia runs early and clang does not. The last one takes bounds checks out of loops.
constexpr const char *passesLikeJulia =
    "always-inline,function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,jump-threading,"
    "correlated-propagation,loop-mssa(licm,loop-rotate,licm,simple-loop-unswitch<nontrivial>),irce)";

} // namespace looptune
