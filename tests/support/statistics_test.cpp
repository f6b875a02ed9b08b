#include "support/race/signed_ranks.h"
#include "support/race/statistics.h"

#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace looptune {
namespace {

LogRatios logsOfOneTo(int last) {
  LogRatios ratios;
  for (int value = last; value >= 1; --value)
    ratios.push_back(std::log(value));
  return ratios;
}

TEST(Statistics, TakesTheSignTestsOrderStatistics) {
  // Of 20 samples, the 6th and the 15th bound the median at 95%.
  const Speedup speedup = estimateSpeedup(logsOfOneTo(20), 1);
  EXPECT_NEAR(speedup.estimate, std::sqrt(10.0 * 11), 1e-9);
  EXPECT_NEAR(speedup.low, 6, 1e-9);
  EXPECT_NEAR(speedup.high, 15, 1e-9);
}

TEST(Statistics, WidensForMoreComparisons) {
  EXPECT_NEAR(estimateSpeedup(logsOfOneTo(20), 10).low, 4, 1e-9);
}

TEST(Statistics, ClaimsNothingFromTooFewRounds) {
  EXPECT_EQ(estimateSpeedup(logsOfOneTo(5), 1).low, 0);
  EXPECT_NEAR(estimateSpeedup(logsOfOneTo(6), 1).low, 1, 1e-9);
}

TEST(Statistics, TakesWilcoxonsCriticalValue) {
  // For ten samples it is 8. Of the 55 means of pairs of 1 to 10, the ninth from each end are 3 and 8.
  const Speedup speedup = estimateByRanks({1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 1);
  EXPECT_NEAR(std::log(speedup.estimate), 5.5, 1e-9);
  EXPECT_NEAR(std::log(speedup.low), 3, 1e-9);
  EXPECT_NEAR(std::log(speedup.high), 8, 1e-9);
  EXPECT_EQ(estimateByRanks({1, 2, 3, 4, 5}, 1).low, 0);
}

TEST(Statistics, KeepsItsLevelUnderHeavyTails) {
  for (const auto estimate : {+[](const LogRatios &ratios) { return estimateSpeedup(ratios, 1); },
                              +[](const LogRatios &ratios) { return estimateByRanks(ratios, 1); }}) {
    std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed)
    std::cauchy_distribution<double> noise(0, 0.05);
    int misses = 0;
    for (int run = 0; run < 2000; ++run) {
      LogRatios ratios(48);
      std::ranges::generate(ratios, [&] { return noise(random); });
      const Speedup speedup = estimate(ratios);
      misses += speedup.low > 1 || speedup.high < 1 ? 1 : 0;
    }
    // 100 are expected at most, give or take 10.
    EXPECT_LE(misses, 120);
    EXPECT_GE(misses, 20);
  }
}

} // namespace
} // namespace looptune
