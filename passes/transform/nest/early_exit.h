// Vectorises a search: a loop that stores nothing, and ends when it finds something.
//
// The loop stays, and gives every result. Vectors only let it skip iterations in which nothing would be
// found:
//
//   for (i = 0; i < n; i++) {          for (i = 0; i < n; i++) {
//     if (a[i] > limit)        ==>       if (a[i] > limit) return i;
//       return i;                        if (it is time)
//   }                                      while (a[i + 1 .. i + 32] lies on the page of a[i], and below n,
//                                                 and has nothing above the limit) i += 32;
//                                      }
//
// The loop has read `a[i]`, so its page exists. It steps onto each new page by itself.
//
// A loop that keeps a *record*, as in `if (a[i] > most) most = a[i], at = i;`, is a search for the next
// iteration that changes it.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Whether the loop's phi keeps its value unless a comparison replaces it.
bool isRecord(const llvm::PHINode &phi, const llvm::Loop &loop);

/// Why the innermost loop cannot skip ahead; empty if it can. It must be in simplified form.
std::string obstacleToSkipping(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);
/// All analyses of the function are invalid afterwards.
void skipAhead(llvm::Loop &loop, unsigned width, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
