#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

namespace looptune {

/// The default's time over a variant's, with the ends of its interval.
struct Speedup {
  double estimate = 1;
  double low = 0;
  double high = 1e6;
};

/// For each round, the logarithm of the default's time over a variant's.
using LogRatios = std::vector<double>;

template <typename Times>
LogRatios logRatios(const Times &baseline, const Times &variant) {
  LogRatios ratios(std::min(baseline.size(), variant.size()));
  for (int round = 0; round < std::ssize(ratios); ++round)
    ratios[round] = std::log(baseline[round] / variant[round]);
  return ratios;
}

/// Returns 1 if there are no rounds.
double medianSpeedup(LogRatios ratios);

/// The median with a sign-test interval, which assumes nothing of the noise's shape and ignores the few
/// rounds that an interrupt hit. Its level is 95% for all `comparisons` together.
Speedup estimateSpeedup(LogRatios ratios, unsigned comparisons);

/// With fewer rounds than this, the interval is unbounded.
unsigned fewestRounds(unsigned comparisons);

} // namespace looptune
