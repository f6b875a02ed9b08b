#pragma once

#include "daemon/session/trials.h"

namespace looptune {

/// What the search puts forward. It claims nothing: the experiment decides.
struct Nominees {
  /// Hint sets that could be applied as they are: in the source, and only through a lock.
  Candidates finalists;
  Candidates guarded;
  /// The best of each kind of advice.
  Candidates advice;
  /// With no finalist: the hint that helps one workload most, and slows another.
  Candidate *tradeOff = nullptr;
};

Nominees nomineesOf(const TuningContext &context, Trials &trials);

} // namespace looptune
