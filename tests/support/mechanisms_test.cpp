#include "support/comparator.h"
#include "support/process.h"
#include "support/race/acceptance.h"

#include <gmock/gmock.h>

#include <cmath>

namespace looptune {
namespace {

using testing::ElementsAre;

/// Twenty rounds whose speed-ups run evenly from `low` to `high`.
Evidence spread(double low, double high, double control = 1) {
  PairedRounds rounds{.control = LogRatios(20, std::log(control))};
  for (int round = 0; round < 20; ++round)
    rounds.variant.push_back(std::log(low + ((high - low) * round / 19)));
  return {{rounds}};
}

TEST(Acceptance, MoreVariantsNeedMoreEvidence) {
  Evidence evidence = spread(0.96, 1.18);
  EXPECT_TRUE(judge(evidence, 0.03).wins);
  evidence.comparisons = 10;
  EXPECT_FALSE(judge(evidence, 0.03).wins);
  evidence.wonBefore = true;
  EXPECT_TRUE(judge(evidence, 0.03).wins);
}

TEST(Acceptance, AControlThatStraysVoidsASmallWinAndKeepsAnIncumbent) {
  EXPECT_FALSE(judge(spread(1.15, 1.2, 1.1), 0.03).wins);
  EXPECT_TRUE(judge(spread(3, 4, 1.1), 0.03).wins);
  EXPECT_TRUE(keepsIncumbent(judge(spread(0.9, 0.95, 1.1), 0.03), 2, 0.03));
  EXPECT_FALSE(keepsIncumbent(judge(spread(0.9, 0.95), 0.03), 2, 0.03));
  EXPECT_TRUE(keepsIncumbent(judge(spread(0.9, 1.2), 0.03), 2, 0.03));
}

TEST(Acceptance, ALossOnOneWorkloadIsNoWin) {
  Evidence evidence = spread(3, 3);
  evidence.repeated.push_back(spread(0.9, 0.9).repeated[0]);
  EXPECT_EQ(judge(evidence, 0.03).slowerOn, "one of the workloads");
  EXPECT_FALSE(judge(evidence, 0.03).wins);
}

TEST(Acceptance, WhatDemandsMoreMustLeadByTheLeastGain) {
  const Demands reordering{.reassoc = true};
  EXPECT_THAT(selectBest({{2.04, reordering}, {2, {}}, {1.99, {}}, {1.5, {}}}, 0.03), ElementsAre(1, 2));
  EXPECT_THAT(selectBest({{2.1, reordering}, {2, {}}}, 0.03), ElementsAre(0));
}

bool differs(Comparator &comparator, const std::string &array, double expected, double actual) {
  const auto bytesOf = [](const double &value) {
    return std::string_view(reinterpret_cast<const char *>(&value), sizeof value);
  };
  const auto elementAt = [&](std::size_t) {
    return Comparator::Element{Comparator::Element::Kind::Real, 0, sizeof(double), array, expected, actual};
  };
  return comparator.firstDifference(bytesOf(expected), bytesOf(actual), elementAt).has_value();
}

TEST(Comparator, ExactMeansTheSameBitsOrTwoNans) {
  Comparator exact;
  EXPECT_FALSE(differs(exact, "a", NAN, -NAN));
  EXPECT_TRUE(differs(exact, "a", 0.0, -0.0));
  EXPECT_TRUE(differs(exact, "a", 1, std::nextafter(1.0, 2.0)));
}

TEST(Comparator, EachArrayHasItsOwnMagnitude) {
  Comparator reordered(true);
  EXPECT_FALSE(differs(reordered, "large", 1e9, 1e9 + 1));
  EXPECT_FALSE(differs(reordered, "small", 1, 0.9));
  EXPECT_NEAR(reordered.largestError(), 0.1, 1e-9);
  EXPECT_TRUE(differs(reordered, "small", 1, INFINITY));
}

TEST(Process, GetsItsInputFolderAndVariablesAndNamesWhatCannotRun) {
  const Process::Result result =
      runProcess({{"sh", "-c", "cat; pwd; echo $HOME >&2; kill -9 $$"}, "/usr", {"HOME=a b"}}, "in ");
  EXPECT_EQ(std::tuple(result.output, result.errors, result.status), std::tuple("in /usr\n", "a b\n", 137));
  EXPECT_THAT(
      [] { runProcess({{"./none"}, "/usr"}); },
      testing::ThrowsMessage<std::runtime_error>("cannot run ./none in /usr: No such file or directory"));
}

} // namespace
} // namespace looptune
