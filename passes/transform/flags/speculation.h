// Keeps a guarded copy from raising a floating-point flag that the original does not
// (exactness/float_flags.h), whatever LLVM does to it afterwards.
//
//  1. Before it is simplified: comparisons are veiled, the arms of selects are silenced, and what is needed
//     only under a branch is held there.
//  2. Nest hints silence the lanes that their masks leave out.
//  3. Last, what is still held is silenced too, so that LLVM may vectorise it; or else it is *constrained*,
//     spelled as an operation with an effect.
//  4. When the optimiser is done, quiet.h lifts the veils.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// The first step. The function's loops must be in simplified form.
void restrainSpeculation(llvm::Function &copy, llvm::FunctionAnalysisManager &analyses);
/// Releases the holds in blocks that simplification has made unconditional.
void releaseNeedlessHolds(llvm::Function &copy, llvm::FunctionAnalysisManager &analyses);
/// The third step.
void settleSpeculation(llvm::Function &copy, llvm::FunctionAnalysisManager &analyses);
/// For the end of a compile whose linker will vectorise again, and would find the rests of unrolled loops.
void keepShortLoopsScalar(llvm::Module &module, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
