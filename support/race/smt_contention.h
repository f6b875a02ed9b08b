#pragma once

#include "support/race/statistics.h"

#include <optional>

namespace looptune {

/// A second hardware thread on the core changes which code is faster, and a virtual machine cannot see that
/// thread. A short probe after each sample can, since it then takes twice as long. This sorts one variant's
/// probed rounds on one workload by whether the core was shared.
class SmtContentionCheck {
public:
  /// Median speed-ups. One is missing if there were too few such rounds.
  struct Findings {
    std::optional<double> alone;
    std::optional<double> shared;
    std::optional<double> aloneAtWorstPlacement;
  };

  void add(PairedRounds stretch);
  /// Even a busy host leaves a core alone for a millisecond now and then, so waiting for that pays.
  [[nodiscard]] bool wantsMore() const;
  [[nodiscard]] Findings findings() const;

private:
  std::vector<PairedRounds> stretches_;
  double quickestProbe_ = 1;
};

} // namespace looptune
