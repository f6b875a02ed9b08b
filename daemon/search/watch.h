#pragma once

#include "looptune/worker/worker.pb.h"

#include <optional>
#include <vector>

namespace looptune {

/// Probed races of the same entrants on one workload, sorted by whether another hardware thread was using the
/// core. That changes which code is faster, and even a busy host leaves a core alone for a millisecond now
/// and then.
class Watch {
public:
  /// An entrant's speed-ups over lane 0. One is missing if there were too few such rounds.
  struct Findings {
    std::optional<double> alone;
    std::optional<double> shared;
    /// Alone, at the worst placement of the data.
    std::optional<double> worstPlacement;
  };

  void add(wire::Times stretch);
  [[nodiscard]] bool sawTheCoreAlone() const;
  [[nodiscard]] Findings findingsOf(int lane) const;

private:
  /// A round's probes, as a multiple of the quickest of all.
  [[nodiscard]] double crowdingOf(const wire::Times &stretch, int round) const;

  std::vector<wire::Times> stretches_;
  double quickestProbe_ = 1;
};

} // namespace looptune
