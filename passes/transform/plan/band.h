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

#include "passes/model/condition.h"
#include "passes/model/nest_model.h"
#include "passes/transform/plan/parts.h"
#include "passes/transform/plan/step.h"

namespace looptune {

/// Its terms can be computed in the preheader of the band's first loop.
struct BandPlan {
  struct Member {
    llvm::Loop *loop = nullptr;
    Term trips;
    std::vector<Carried> inductions;
    /// The iterations in one strip, or 0 if the loop stays whole.
    unsigned strip = 0;
    /// It runs from its last iteration to its first.
    bool isReversed = false;
  };

  std::vector<Member> band;
  Condition isSafe;
  /// Branches around the band's loops, with the conditions that `isSafe` requires of them.
  std::vector<std::pair<llvm::BranchInst *, bool>> settled;
  Part before;
  Part middle;
  Part after;
  bool declaresScopes = false;
  /// Loops beside the band's, which are to be interchanged too once they are in a nest of their own.
  std::vector<const llvm::Loop *> siblings;

  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const;
};

/// Prepares a band: each value that its last loop carries is to wait in an element that the code after that
/// loop overwrites. It changes no branch, and the band is planned again afterwards.
struct AccumulatorsPlan {
  struct Move {
    llvm::PHINode *phi = nullptr;
    llvm::StoreInst *home = nullptr;
    const llvm::SCEV *address = nullptr;
  };

  llvm::Loop *loop = nullptr;
  std::vector<Move> moves;

  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const;
};

/// Its moves are those values for which there are such elements. `nest` is the model of a loop around `loop`.
AccumulatorsPlan planAccumulators(const Model &model, const NestModel &nest, llvm::Loop &loop);

/// Plans the schedule's first step, which is an interchange or a tiling. That takes the longest band it can.
OrRefusal<std::variant<BandPlan, AccumulatorsPlan>> planBand(const Model &model,
                                                             llvm::ArrayRef<Step> schedule);

} // namespace looptune
