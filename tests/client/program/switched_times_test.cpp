#include "client/program/validate/switched_times.h"

#include <gtest/gtest.h>

#include <cstring>
#include <functional>
#include <memory>

namespace looptune {
namespace {

constexpr unsigned arms = 3;
constexpr unsigned rounds = 12;

/// Arm 1 is 1.1 times as fast as the others, and each run is half as slow again as the one before.
std::vector<std::string> runsOf(std::uint64_t calls,
                                const std::function<double(std::uint64_t)> &ticksOfCall) {
  std::vector<std::string> runs;
  for (unsigned rotation = 0; rotation < arms; ++rotation) {
    const switching::Header header{1, arms, rotation};
    const auto nest = std::make_unique<switching::Nest>(switching::Nest{.calls = calls});
    for (std::uint64_t call = 0; call < calls; ++call)
      nest->ticks.at(switching::turnOf(call)) +=
          std::llround(ticksOfCall(call) * std::pow(1.5, rotation) /
                       (header.armAt(switching::turnOf(call)) == 1 ? 1.1 : 1));
    std::memcpy(runs.emplace_back(emptyClocks(header)).data() + sizeof header, nest.get(), sizeof *nest);
  }
  return runs;
}

TEST(SwitchedTimes, CancelDriftAndAPatternInTheCalls) {
  for (const std::uint64_t calls : {240, 100000}) {
    const auto ratios = compareArms(
        runsOf(calls, [](std::uint64_t call) { return call % arms == 0 ? 9000 : 3000; }), 0, rounds);
    ASSERT_EQ(ratios.size(), arms);
    EXPECT_NEAR(medianSpeedup(ratios[1]), 1.1, 0.05) << calls;
    EXPECT_NEAR(medianSpeedup(ratios[2]), 1, 0.05) << calls;
    EXPECT_EQ(ratios[1].size(), rounds);
  }
}

TEST(SwitchedTimes, AreNoneForCallsThatAreFewOrBriefOrUnequal) {
  EXPECT_TRUE(compareArms(runsOf(20, [](std::uint64_t) { return 1e6; }), 0, rounds).empty());
  EXPECT_TRUE(compareArms(runsOf(5000, [](std::uint64_t) { return 100; }), 0, rounds).empty());
  EXPECT_TRUE(compareArms(runsOf(5000, [](std::uint64_t call) { return call == 7 ? 1e8 : 3000; }), 0, rounds)
                  .empty());
}

TEST(SwitchedTimes, AreNoneForAFileThatWasCutShort) {
  std::vector<std::string> runs = runsOf(5000, [](std::uint64_t) { return 3000; });
  EXPECT_FALSE(compareArms(runs, 0, rounds).empty());
  runs[1].resize(5);
  EXPECT_TRUE(compareArms(runs, 0, rounds).empty());
}

} // namespace
} // namespace looptune
