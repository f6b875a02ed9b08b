// The last step of a pipeline that has carried out guards. It chooses, for what the vectorisers have made of
// the copies, instructions that give the same values as the scalar ones and raise no more flags.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Marks a function that is or has inlined a guarded copy, or that has an exact hint from a lock.
constexpr const char *quietAttribute = "looptune-quiet";

/// No optimisation may follow, so under LTO this is the linker's job.
void quietenCopies(llvm::Module &module, llvm::FunctionAnalysisManager &analyses);

/// Whether some vector operation may raise a flag in a lane that is not used. No pragma can keep it from
/// that.
bool computesInUnusedLanes(llvm::Function &function);

/// Spells the operation as one with an effect, which LLVM neither moves nor widens. False if it has no such
/// form that gives the same bits.
bool constrain(llvm::Instruction &operation);

} // namespace looptune
