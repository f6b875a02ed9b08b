// The acceptance policy: whether paired samples show a win.
#pragma once

#include "support/race/smt_contention.h"

#include <string>

namespace looptune {

/// Below this speed-up a variant counts as slower, and not just as no faster.
constexpr double slowerBelow = 0.95;

/// The lists are by workload. The second and third may be empty.
struct Evidence {
  Timings repeated;
  Timings rotating;
  std::vector<SmtContentionCheck> contention;
  /// The number of variants and attempts that had a chance to win. Intervals are widened for it.
  unsigned comparisons = 1;
  /// A branch predictor may have learned the repeated input, so the win must hold on rotating inputs too.
  bool branchesOnData = false;
  /// An independent experiment has accepted the variant already, so these samples need only confirm a gain.
  bool wonBefore = false;
};

struct Judgement {
  bool wins = false;
  Speedup speedup;
  Speedup onRepeated;
  Speedup onRotating;
  std::vector<Speedup> byWorkload;
  /// The condition under which the variant is slower, in words, if there is one.
  std::string slowerOn;
  /// The control's speed-up, if it strayed too far for the samples to be believed.
  std::optional<double> noise;
  /// The samples show a win that is small enough to be due to SMT contention.
  bool needsContentionCheck = false;
  /// Another thread used the core throughout the contention check.
  bool neverAlone = false;
};

Judgement judge(const Evidence &evidence, double minGain);

/// One line for a trace.
std::string describe(const Judgement &judgement);

/// Whether a hint that is in use, and was accepted at the speed-up `claimed`, stays. It goes only on evidence
/// against it, or noise would keep changing the user's build.
bool keepsIncumbent(const Judgement &judgement, double claimed, double minGain);

/// Whether the interval of some workload lies wholly below 1.
bool isSurelySlower(const Judgement &judgement);

/// What a variant asks its user to accept.
struct Demands {
  bool ivdep = false;
  bool reassoc = false;
  int hints = 0;
  auto operator<=>(const Demands &) const = default;
};

/// Speed-ups whose ratio is above this count as equal.
constexpr double tiedAbove = 0.985;

/// The indices of the winners that tie for first place. One that demands more must lead by the least gain.
std::vector<std::size_t> selectBest(const std::vector<std::pair<double, Demands>> &winners, double minGain);

} // namespace looptune
