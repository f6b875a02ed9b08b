// Carries out the nest hints in a guarded copy, once that is simplified. Each value is still computed by the
// same operations in the same order, so no sum is split and the bits stay the same.
//
//  1. Schedule. The hints are read as ordered steps on loops (plan/step.h), by the table in steps/steps.h.
//  2. Model. model/nest_model.h finds what a loop carries and which accesses may meet.
//  3. Plan. plan() turns the next step into a value that can be printed and costed, or into a refusal. Each
//     pair of accesses that may meet becomes a Condition on strides and sizes. No IR changes.
//  4. Emit. The plan's emit() writes the tests and the loops, and cannot fail. The original keeps the
//  remainder, and all
//     the work if a test fails.
//
// A step that changes the order of loops is emitted before the next is planned, so that each step is judged
// on the nest that it really gets. A jam is planned together with the steps inside it.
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

#include "passes/transform/steps/steps.h"

namespace looptune {

/// The steps that `hintOf` asks of the loops. By default it reads their metadata.
Schedule scheduleOf(const llvm::LoopInfo &loops,
                    llvm::function_ref<Settings(const llvm::Loop &)> hintOf = nullptr);
/// Whether the step is emitted before those that run iterations side by side are planned.
bool reorders(const Step &step);

/// Plans the first step, with those that must be planned together with it.
OrRefusal<Plan> plan(const Model &model, llvm::ArrayRef<Step> schedule);

/// Plans as above, but first emits any plan that only prepares for the step.
OrRefusal<Plan> prepareAndPlan(llvm::ArrayRef<Step> schedule, llvm::FunctionAnalysisManager &analyses);

struct ScheduleOptions {
  /// Whether a crash of Polly may be found in a fork first.
  bool mayFork = false;
  /// Sees each plan just before it is emitted.
  std::function<void(const Plan &)> onPlan;
};

// The function must be simplified. After a refusal its IR is valid but partly transformed; discard it.

/// Carries out only the steps that reorder, and leaves the function ready for the others to be planned.
Obstacle reorderLoops(llvm::Function &function, llvm::FunctionAnalysisManager &analyses,
                      const ScheduleOptions &options);
/// Leaves the function simplified.
Obstacle carryOutNestHints(llvm::Function &function, llvm::FunctionAnalysisManager &analyses,
                           const ScheduleOptions &options);
bool hasNestHints(llvm::Function &function);

/// LLVM makes versions of a nest, as for an inner loop that does not run. The fullest does the work.
std::size_t fullnessOf(const llvm::Loop &loop);

} // namespace looptune
