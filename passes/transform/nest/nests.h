// Carries out the nest hints in a guarded copy, once that is simplified. Each value is still computed by the
// same operations in the same order, so no sum is split and the bits stay the same.
//
//  1. Model. analysis/nest_model.h finds what a loop carries and which accesses may meet, and
//     analysis/lanes.h what differs between iterations.
//  2. Plan. dependences.h turns each pair that may meet into a test on strides and sizes. band.h plans a
//     new order of loops, split.h the split of a triangle, and plan.h groups of iterations that run side by
//     side. Each may be a refusal.
//  3. Apply. strips.cpp interchanges and tiles, and split.cpp splits. Then groups.cpp puts loops over groups
//     of iterations before the original, which keeps the remainder, and all the work if a test fails.
//     vectorize.cpp or jam.cpp writes a group's body, and transpose.cpp widens its accesses to rows.
//
// Example, with outer_vectorize(16) on the loop over j and jam(4) on that over i:
//
//   for (i = 0; i < m; i++)                         for (i = 0; i + 4 <= m; i += 4)     if rows do not meet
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

/// Returns why a hint of the function's loops cannot be carried out, and then the function is right but of no
/// use; or else an empty string. The function is simplified before, and is so again afterwards.
std::string carryOutNestHints(llvm::Function &function, llvm::FunctionAnalysisManager &analyses,
                              bool mayFork);
bool hasNestHints(llvm::Function &function);
/// Runs LLVM's simplification of functions.
void simplify(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
/// Brings all the function's loops into simplified and LCSSA form.
void canonicalise(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);
/// Does that to a simplified copy, and gives its addresses the form in which they are examined.
void prepareNests(llvm::Function &function, llvm::FunctionAnalysisManager &analyses);

/// Whether the loop is innermost, and may end on what it reads or keeps a record that LLVM cannot vectorise.
bool isSearch(const llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);

/// Which nest hints an outer loop or a search can have.
struct NestOffer {
  struct Obstacle {
    std::string reason;
    /// If it is a dependence: the array that is stored to, and the other.
    std::pair<llvm::Value *, llvm::Value *> arrays;
  };

  bool mayBeLanes = false;
  bool mayBeJammed = false;
  bool mayBeSplit = false;
  bool mayBeInterchanged = false;
  bool mayBeTiled = false;
  bool mayBeRescheduled = false;
  Obstacle toLanes;
  Obstacle toInterchange;
};

/// The loop must be in simplified and LCSSA form. Its preheader may gain unused instructions.
NestOffer examineNest(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);
/// Adds the hints that change the order of loops. It may move values into memory, so it is for trial copies.
void examineOrder(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses, NestOffer &offer);

} // namespace looptune
