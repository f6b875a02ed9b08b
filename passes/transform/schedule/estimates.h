// What a copy of a nest could have, and at what cost. The search asks this before it compiles anything.
#pragma once

#include "passes/ir/catalog.h"
#include "passes/transform/plan/cost.h"
#include "passes/transform/schedule/schedule.h"

namespace looptune {

/// The obstacles to each step on one loop, alone and at a usual size.
struct NestOffer {
  /// A step that does not suit such a loop at all is missing.
  std::map<const HintKind *, Obstacle> steps;
  bool mayBeRescheduled = false;

  [[nodiscard]] Obstacle obstacleTo(Step::Kind kind) const {
    return steps.contains(&kindOf(kind)) ? steps.at(&kindOf(kind)) : Obstacle();
  }
  [[nodiscard]] bool allows(Step::Kind kind) const {
    return steps.contains(&kindOf(kind)) && !obstacleTo(kind);
  }
};

/// It may move values into memory, so it is for trial copies.
NestOffer examineNest(llvm::Loop &loop, llvm::FunctionAnalysisManager &analyses);

struct Estimate {
  /// As a part of what the copy costs with no nest hint.
  double cost = 1;
  /// The plans in words.
  std::vector<std::string> lines;
};

/// Plans sets of nest hints for a simplified copy, whose loops have keys. The copy stays as it is.
class Estimator {
public:
  using Hints = std::map<LoopKey, Settings>;

  /// A loop with no constant trip count and none in `trips` counts as long. Estimates have words only if
  /// there are `names`, which must know the copy's parameters.
  Estimator(llvm::Function &copy, llvm::FunctionAnalysisManager &analyses, std::map<LoopKey, double> trips,
            SourceNames *names);
  Estimator(const Estimator &) = delete;
  Estimator &operator=(const Estimator &) = delete;
  ~Estimator();

  OrRefusal<Estimate> estimate(const Hints &hints);

private:
  struct Reordered;

  Reordered &reorderedBy(const Hints &hints);
  [[nodiscard]] double costOf(const Reordered &version, const Changes &changes) const;

  llvm::Function &copy_;
  llvm::FunctionAnalysisManager &analyses_;
  std::map<LoopKey, double> trips_;
  SourceNames *names_;
  /// With no nest hint; 0 until an estimate needs it.
  double plainCost_ = 0;
  /// By the hints that reorder.
  std::map<Hints, std::unique_ptr<Reordered>> versions_;
};

} // namespace looptune
