#pragma once

#include "daemon/search/trials.h"

namespace looptune {

/// What the search puts forward. It claims nothing: the experiment decides.
struct Nominees {
  /// Hint sets that could be applied as they are.
  Candidates finalists;
  /// The best of each kind of advice.
  Candidates advice;
  /// With no finalist: the hint that helps one workload most, and slows another.
  Candidate *tradeOff = nullptr;
};

/// The share of the function's work that each loop does, with the loops inside it.
std::vector<double> workShares(const Subject &subject);
/// A loop that does less than this cannot give a gain that counts.
double leastShare(const Goals &goals);

/// Climbs through the hints of one loop after another, each time on top of the best hints so far.
Nominees nominate(const Subject &subject, Trials &trials, const std::vector<unsigned> &loops, double seconds);

} // namespace looptune
