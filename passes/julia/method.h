#pragma once

#include <llvm/Support/Error.h>

namespace llvm {
class Module;
}

namespace looptune {

/// Whether the module is Julia's `code_llvm` of a method.
bool isJuliaMethod(const llvm::Module &module);

/// Makes a lifted nest of a Julia method that takes one object, whose address is the frame. The loops that
/// carry
/// `(looptune.mark, N)` get the Nth mark. What the method needs of Julia's runtime is replaced by the least
/// that lets it be timed: no collector, and libm for Julia's own functions. It need not give Julia's very
/// results.
llvm::Error liftJuliaMethod(llvm::Module &module);

/// What Julia's pipeline does early and clang's does not. The last takes bounds checks out of loops.
constexpr const char *passesLikeJulia =
    "always-inline,function(sroa,early-cse,simplifycfg,instcombine<no-verify-fixpoint>,jump-threading,"
    "correlated-propagation,loop-mssa(licm,loop-rotate,licm,simple-loop-unswitch<nontrivial>),irce)";

} // namespace looptune
