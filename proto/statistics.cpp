#include "proto/statistics.h"

#include <boost/math/distributions/binomial.hpp>

#include <algorithm>
#include <cmath>

namespace looptune {
namespace {

/// Bonferroni's share of one side of one rival's interval.
double tailOf(unsigned rivals) {
  return 0.05 / 2 / std::max(rivals, 1U);
}

} // namespace

LogRatios logRatios(const google::protobuf::RepeatedField<double> &baseline,
                    const google::protobuf::RepeatedField<double> &variant) {
  LogRatios ratios(std::min(baseline.size(), variant.size()));
  for (int round = 0; round < std::ssize(ratios); ++round)
    ratios[round] = std::log(baseline[round] / variant[round]);
  return ratios;
}

double medianSpeedup(LogRatios ratios) {
  if (ratios.empty())
    return 1;
  std::ranges::sort(ratios);
  return std::exp((ratios[(ratios.size() - 1) / 2] + ratios[ratios.size() / 2]) / 2);
}

v1::Speedup estimateSpeedup(LogRatios ratios, unsigned rivals) {
  v1::Speedup speedup;
  speedup.set_estimate(medianSpeedup(ratios));
  speedup.set_high(1e6);
  if (ratios.size() < fewestRounds(rivals))
    return speedup;
  std::ranges::sort(ratios);
  const boost::math::binomial below(static_cast<double>(ratios.size()), 0.5);
  std::size_t outside = 0;
  while (cdf(below, static_cast<double>(outside + 1)) <= tailOf(rivals))
    ++outside;
  speedup.set_low(std::exp(ratios[outside]));
  speedup.set_high(std::exp(ratios[ratios.size() - 1 - outside]));
  return speedup;
}

unsigned fewestRounds(unsigned rivals) {
  return static_cast<unsigned>(std::ceil(-std::log2(tailOf(rivals))));
}

LogRatios meanOf(const std::vector<LogRatios> &series) {
  LogRatios mean(series.empty() ? 0 : series.front().size());
  for (const LogRatios &each : series)
    for (std::size_t round = 0; round < mean.size(); ++round)
      mean[round] += each.at(round) / static_cast<double>(series.size());
  return mean;
}

} // namespace looptune
