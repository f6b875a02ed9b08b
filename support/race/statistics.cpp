#include "support/race/statistics.h"

#include <boost/math/distributions/binomial.hpp>

namespace looptune {

double tailOf(unsigned comparisons) {
  return 0.05 / 2 / std::max(comparisons, 1U);
}

double medianSpeedup(LogRatios ratios) {
  if (ratios.empty())
    return 1;
  std::ranges::sort(ratios);
  return std::exp((ratios[(ratios.size() - 1) / 2] + ratios[ratios.size() / 2]) / 2);
}

Speedup estimateSpeedup(LogRatios ratios, unsigned comparisons) {
  Speedup speedup{medianSpeedup(ratios)};
  if (ratios.size() < fewestRounds(comparisons))
    return speedup;
  std::ranges::sort(ratios);
  const boost::math::binomial below(static_cast<double>(ratios.size()), 0.5);
  std::size_t outside = 0;
  while (cdf(below, static_cast<double>(outside + 1)) <= tailOf(comparisons))
    ++outside;
  speedup.low = std::exp(ratios[outside]);
  speedup.high = std::exp(ratios[ratios.size() - 1 - outside]);
  return speedup;
}

unsigned fewestRounds(unsigned comparisons) {
  return static_cast<unsigned>(std::ceil(-std::log2(tailOf(comparisons))));
}

} // namespace looptune
