// Two things in Julia's loops that LLVM leaves, and that would keep a nest from having a plan.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// `iterate` loads the next element before the jump back, and the first before the loop. This loads each in
/// the iteration that uses it, so that the loop ends with its test.
void loadInOwnIteration(llvm::Function &function);

/// `sqrt` throws for a negative number. This drops that test where the number is, say, a sum of squares.
void dropTestsOfSign(llvm::Function &function);

} // namespace looptune
