// libm's results, in vectors. A library that errs by at most 0.5 + e ulp must give the nearest number
// whenever the true value is more than e from the middle between two. So vectors compute the true value with
// ten bits to spare, and only the lanes that are near such a middle, or near an error, are left to the
// library.
#pragma once

#include "passes/calls/resolver.h"

#include <llvm/IR/IRBuilder.h>

namespace looptune {

struct MathResult {
  llvm::Value *value = nullptr;
  /// The lanes for which the library must be called.
  llvm::Value *isInDoubt = nullptr;
};

/// The arguments are vectors of floats or of doubles, with anything in their lanes. The code raises no
/// invalid, divide-by-zero or overflow flag. Except for a root, it needs FMA, glibc and rounding to nearest.
MathResult writeVectorMath(llvm::IRBuilder<> &ir, MathFunction function,
                           llvm::ArrayRef<llvm::Value *> arguments);

} // namespace looptune
