// What LLVM generates badly for a CPU with no mask registers is spelled out here, after all optimisation.
// No arithmetic is touched.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Marks a function that is or has inlined a guarded copy.
constexpr const char *lowerAttribute = "looptune-lower";

/// Does the two steps below to a marked function, if its CPU needs them. Returns whether it did.
bool lowerVectors(llvm::Function &function);

/// LLVM packs a mask into bytes or words where it spans several registers or leaves its block, and unpacks it
/// for each use. This keeps it in pieces of one register, with lanes as wide as those that it chooses among.
void splitMasks(llvm::Function &function, unsigned registerBits);

/// LLVM packs lanes one by one, through memory. This takes their order from a table, and shuffles once.
void expandCompressions(llvm::Function &function);

} // namespace looptune
