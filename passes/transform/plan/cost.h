// Roughly how long a nest takes. A cost only orders and prunes candidates, and the clock chooses.
#pragma once

#include "passes/transform/plan/early_exit.h"
#include "passes/transform/plan/groups.h"

namespace looptune {

/// The plans for a function's loops that do not reorder them.
struct Changes {
  std::vector<GroupedLoop> grouped;
  std::vector<EarlyExitPlan> skipping;
  /// Innermost loops of which this many runs go on at once.
  llvm::DenseMap<const llvm::Loop *, unsigned> overlapped{0};
};

/// The lanes of one register, for the widest elements that the loop loads or stores.
unsigned naturalWidthOf(const llvm::Loop &loop, const Model &model);

/// In additions of one register, for one run of the nest. `tripsOf` gives each loop's usual trip count.
double costOf(const Model &model, llvm::Loop &nest, const Changes &changes,
              llvm::function_ref<double(const llvm::Loop &)> tripsOf);

} // namespace looptune
