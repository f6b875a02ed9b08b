// Interchange and tiling, which change the order of a *band*: a loop, the main loop inside it, and so on.
//
// Both cut loops of the band into strips, and put the loops over the strips around the whole band. To
// interchange two loops is to do that to the inner one, with strips of one iteration. With outer_tile(T) on
// i:
//
//   for (i = 0; i < m; i++)                       for each i, j:  c[i][j] = 0;                      before
//     for (j = 0; j < n; j++) {                   for each strip of i, of j, and of k
//       sum = 0;                         ==>        for each i, j, k in those strips
//       for (k = 0; k < depth; k++)                   c[i][j] += a[i][k] * b[k][j];                 middle
//         sum += a[i][k] * b[k][j];               for each i, j:  c[i][j] = max(c[i][j], 0);        after
//       c[i][j] = max(sum, 0);
//     }
//
// A value that the last loop carries waits in the element that is going to be overwritten. Stores outside
// that loop are distributed into nests of their own. A copy of the nest as it was runs if a test fails.
#pragma once

#include "passes/analysis/nest_model.h"
#include "passes/transform/nest/parts.h"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassManager.h>

namespace looptune {

/// Its values are computed in the preheader of the band's first loop.
struct BandPlan {
  struct Member {
    llvm::Loop *loop = nullptr;
    llvm::Value *trips = nullptr;
    /// Each with its step.
    std::vector<std::pair<llvm::PHINode *, llvm::Value *>> inductions;
    /// The iterations in one strip, or 0 if the loop stays whole.
    unsigned strip = 0;
  };

  /// Why there is no plan; empty if there is.
  std::string obstacle;
  /// If that is a dependence: the store, and the access that it may meet.
  std::pair<llvm::Instruction *, llvm::Instruction *> dependence;
  std::vector<Member> band;
  llvm::Value *isSafe = nullptr;
  /// Branches around the band's loops, with the conditions that `isSafe` requires of them.
  std::vector<std::pair<llvm::BranchInst *, bool>> settled;
  Part before;
  Part middle;
  Part after;
  bool declaresScopes = false;
  /// Loops beside the band's, which are to be interchanged too once they are in a nest of their own.
  std::vector<const llvm::Loop *> siblings;
};

// These add instructions to the loop's preheader, and may move carried values into memory. The loop must be
// in simplified and LCSSA form.
BandPlan planInterchange(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);
/// Takes the longest band that can be tiled.
BandPlan planTiles(llvm::Loop &loop, unsigned size, llvm::FunctionAnalysisManager &analyses);

/// All analyses of the function are invalid afterwards.
void applyPlan(const BandPlan &plan);

/// Keeps each value that the loop carries in an element that the code after the loop overwrites, as far as
/// there are such elements. The model is of a nest around the loop. Returns whether it changed anything.
bool carryInMemory(llvm::Loop &loop, const NestModel &model, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
