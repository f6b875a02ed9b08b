// Splits a triangle's inner loop into the part that a group of outer iterations has in common, and the rest.
// The common part is a rectangle, which can get lanes or a jam even if the rest must run in order:
//
//   for (i = 0; i < n; i++) {                for (i = 0; i < n; i++) {
//     sum = b[i];                              if (i % 8 == 0 && no two accesses that meet change order)
//     for (j = 0; j < i; j++)                    for (t = 0, ahead = i - 1; t < 8; t++) {    gets the hint
//       sum -= a[i][j] * x[j];       ==>           sums[t] = b[i + t];
//     x[i] = sum / a[i][i];                        for (j = 0; j < ahead; j++)
//   }                                                sums[t] -= a[i + t][j] * x[j];
//                                                }
//                                              for (j = ahead, sum = sums[i % 8]; j < i; j++)
//                                                sum -= a[i][j] * x[j];
//                                              x[i] = sum / a[i][i];
//                                            }
//
// Each iteration keeps the order of its own work. The last trip of the inner loop always stays behind, so all
// that follows that loop gets its values as before.
#pragma once

#include "passes/model/dependences.h"
#include "passes/transform/plan/step.h"

namespace looptune {

/// Its terms can be computed in the loop's preheader.
struct SplitPlan {
  /// An integer that is `start + step * i` in iteration i of the outer loop.
  struct Line {
    const llvm::SCEV *start = nullptr;
    const llvm::SCEV *step = nullptr;
  };
  /// It must hold in every iteration of a group.
  struct Comparison {
    llvm::CmpInst::Predicate relation = llvm::CmpInst::BAD_ICMP_PREDICATE;
    Line left;
    Line right;
  };
  /// An access that moves ahead, and one of an earlier iteration that it then passes.
  struct Overtaking {
    DependenceTests::Walk ahead;
    DependenceTests::Walk behind;
    /// They never meet in any group.
    Condition isAlwaysSafe;
  };

  std::shared_ptr<const NestModel> model;
  unsigned size = 0;
  llvm::Loop *inner = nullptr;
  /// The blocks on the way to the inner loop, from the header on.
  llvm::SetVector<llvm::BasicBlock *> leadIn;
  Condition isValid;
  Term trips;
  /// How often the inner loop repeats. Its step is a constant.
  Line repeats;
  /// The inner loop's phis, each with its step if it has a constant one.
  std::vector<std::pair<llvm::PHINode *, llvm::ConstantInt *>> carried;
  /// The loads before the inner loop that might find another value if they were made again.
  std::vector<llvm::Instruction *> keptLoads;
  std::vector<Comparison> comparisons;
  /// The branches of which the comparisons show that they lead on to the inner loop.
  std::vector<llvm::BranchInst *> entryTests;
  std::vector<Overtaking> overtakings;

  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const;
};

/// With counts below this, and walks as DependenceTests gives them, no test of a split overflows.
constexpr std::int64_t mostSplitTrips = 1 << 24;

/// Plans the schedule's first step. The loop over the common part is going to take over the loop's other
/// hints.
OrRefusal<SplitPlan> planSplit(const Model &model, llvm::ArrayRef<Step> schedule);

} // namespace looptune
