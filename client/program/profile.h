#pragma once

#include "client/program/builder.h"
#include "client/program/sampler.h"

namespace looptune {

/// One run's time, by loop.
struct Profile {
  /// By the loop that the program's own innermost function was in. A library's time counts for its caller.
  std::map<Mark, double> own;
  double outsideLoops = 0;
  double foreign = 0;
  /// By all the loops that were under way, the innermost first.
  std::map<std::vector<Mark>, double> stacks;

  [[nodiscard]] double total() const;
  /// While any of these loops was under way.
  [[nodiscard]] double within(const std::set<Mark> &marks) const;
};

/// Of several runs of one build.
std::vector<Profile> profilesOf(const std::vector<const Samples *> &runs, const Build &build,
                                const std::map<Mark, ListedLoop> &listed);

} // namespace looptune
