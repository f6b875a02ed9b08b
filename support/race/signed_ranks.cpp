#include "support/race/signed_ranks.h"

#include <algorithm>
#include <cmath>

namespace looptune {
namespace {

/// The chance of each sum of the ranks of the losing rounds, if there is no gain.
std::vector<double> chancesOfSums(std::size_t rounds) {
  std::vector<double> chances(1 + (rounds * (rounds + 1) / 2));
  chances[0] = 1;
  for (std::size_t rank = 1; rank <= rounds; ++rank)
    for (std::size_t sum = chances.size(); sum-- > 0;)
      chances[sum] = (chances[sum] + (sum >= rank ? chances[sum - rank] : 0)) / 2;
  return chances;
}

} // namespace

Speedup estimateByRanks(const LogRatios &ratios, unsigned comparisons) {
  LogRatios means;
  for (std::size_t one = 0; one < ratios.size(); ++one)
    for (std::size_t other = one; other < ratios.size(); ++other)
      means.push_back((ratios[one] + ratios[other]) / 2);
  std::ranges::sort(means);
  Speedup speedup{medianSpeedup(means)};
  if (ratios.size() < fewestRounds(comparisons))
    return speedup;
  const std::vector<double> chances = chancesOfSums(ratios.size());
  std::size_t outside = 0;
  double tail = chances[0] + chances[1];
  while (tail <= tailOf(comparisons))
    tail += chances[++outside + 1];
  speedup.low = std::exp(means[outside]);
  speedup.high = std::exp(means[means.size() - 1 - outside]);
  return speedup;
}

} // namespace looptune
