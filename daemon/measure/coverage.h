#pragma once

#include "looptune/worker/worker.pb.h"

namespace looptune {

/// The branches that one variant's checks took, over all the workloads.
class CheckedBranches {
public:
  void add(const wire::Checks &checks, const wire::Checked &checked);
  /// The conditions have ids and no places, since a stored answer outlives its lines.
  [[nodiscard]] v1::BranchCoverage coverageOf(unsigned loop, const wire::Function &function) const;

private:
  /// By their places and loops, which they share with the other branches of their condition.
  std::map<std::string, std::vector<bool>> taken_;
};

} // namespace looptune
