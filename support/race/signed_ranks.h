#pragma once

#include "support/race/statistics.h"

namespace looptune {

/// The Hodges-Lehmann estimate with Wilcoxon's signed-rank interval, at the level of estimateSpeedup. It
/// needs rounds that are all alike. In return, a few small losses among larger gains do not spoil a short
/// race.
Speedup estimateByRanks(const LogRatios &ratios, unsigned comparisons);

} // namespace looptune
