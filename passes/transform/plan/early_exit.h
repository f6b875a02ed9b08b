// Vectorises a loop that ends when it finds something.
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
// A loop that keeps a running extremum, as in `if (a[i] > most) most = a[i], at = i;`, looks for the next
// iteration that changes it, or that gets to a *rare* block: one under a condition, which vectors cannot run.
//
// If every iteration has *work* to do, such as a store, a copy of the loop without its exits does that for
// the iterations that were skipped. LLVM can vectorise that copy.
#pragma once

#include "passes/model/nest_model.h"
#include "passes/transform/plan/recipes.h"
#include "passes/transform/plan/step.h"

namespace looptune {

struct EarlyExitPlan {
  unsigned width = 0;
  VectorBody body;
  /// The bytes by which each load moves: its size, forwards or backwards.
  llvm::MapVector<llvm::LoadInst *, std::int64_t> loads;
  std::vector<Carried> inductions;
  std::vector<Carried> delayed;
  std::vector<Carried> extrema;
  /// The first iteration in which an exit with a known count is taken. It is known in the loop's preheader.
  Term end = INT64_MAX;
  /// The blocks whose exits depend on data.
  llvm::SmallPtrSet<const llvm::BasicBlock *, 4> tested;
  llvm::SmallPtrSet<const llvm::BasicBlock *, 4> rare;
  /// The blocks that every iteration runs, unless it has left.
  llvm::SmallPtrSet<const llvm::BasicBlock *, 4> certain;
  bool hasWork = false;

  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const;
};

/// Whether the loop is innermost, and may end on what it reads or keeps an extremum that LLVM cannot
/// vectorise.
bool couldSkipAhead(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

/// Plans the schedule's first step.
OrRefusal<EarlyExitPlan> planEarlyExit(const Model &model, llvm::ArrayRef<Step> schedule);

} // namespace looptune
