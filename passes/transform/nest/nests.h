// Runs neighbouring iterations of an outer loop side by side. Each iteration does its own operations in its
// own order, so no sum is split and the bits stay the same. It acts on a guarded copy, once that is
// simplified.
//
//  1. Model. analysis/nest_model.h finds what the loop carries and which accesses may meet, and
//     analysis/lanes.h what differs between iterations.
//  2. Plan. plan.h turns each pair that may meet into a test on strides and sizes, or into a refusal.
//  3. Apply. groups.cpp puts loops over groups of iterations before the original, which keeps the remainder,
//  and
//     all the work if a test fails. vectorize.cpp or jam.cpp writes a group's body.
//
// Example, with outer_vectorize(16) on the loop over j and jam(4) on that over i:
//
//   for (i = 0; i < m; i++)                         for (i = 0; i + 4 <= m; i += 4)        if n * 4 bytes fit
//   a row
//     for (j = 0; j < n; j++) {                       for (j = 0; j + 16 <= n; j += 16) {
//       sum = 0;                              ==>       four vectors of sums = 0;
//       for (k = 0; k < depth; k++)                     for (k = 0; k < depth; k++)
//         sum += a[i][k] * b[k][j];                       sums[r] += a[i + r][k] * b[k][j .. j + 15];
//       c[i][j] = sum;                                  c[i + r][j .. j + 15] = sums[r];
//     }                                               } then j by 4 and by 1, and then i by 1
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Carries out the nest hints of the function's loops, inner loops first. Returns why one cannot be carried
/// out, and then the function is right but of no use; or else an empty string.
std::string carryOutNestHints(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
bool hasNestHints(llvm::Function &function);
/// Brings all the function's loops into simplified and LCSSA form.
void canonicalise(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

/// Whether the loop is innermost, and may end on what it reads.
bool isSearch(const llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);

/// Which nest hints an outer loop or a search can have.
struct NestOffer {
  bool mayBeLanes = false;
  bool mayBeJammed = false;
  /// Why its iterations cannot be lanes.
  std::string obstacle;
  /// If that is a dependence: the array that is stored to, and the other.
  std::pair<llvm::Value *, llvm::Value *> arrays;
};

/// The loop must be in simplified and LCSSA form. Its preheader may gain unused instructions.
NestOffer examineNest(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
