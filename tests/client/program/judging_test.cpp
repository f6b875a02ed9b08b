#include "client/program/profile/outputs.h"
#include "client/program/validate/group_times.h"
#include "support/files.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::ElementsAre;

LineDigests digestsOf(const std::string &bytes) {
  const ScratchFolder folder;
  writeFile(folder.path() / "output", bytes);
  return digestLines(folder.path() / "output");
}

Outputs printing(const std::string &text) {
  return {{standardOutput, digestsOf(text)}};
}

ExpectedOutputs expecting(const Words &texts) {
  ExpectedOutputs expected;
  for (const std::string &text : texts)
    expected.learn(printing(text));
  return expected;
}

TEST(Outputs, LinesThatVaryOrTellTimesAreLeftOutAndTheRestCount) {
  const ExpectedOutputs expected =
      expecting({"pid 1\nsum 42\ntook 2 s\n9ms\n", "pid 2\nsum 42\ntook 2 s\n9ms\n"});
  EXPECT_EQ(expected.differenceIn(printing("pid 3\nsum 42\ntook 1 s\n4ms\n")), "");
  EXPECT_EQ(expected.differenceIn(printing("pid 3\nsum 43\ntook 2 s\n9ms\n")),
            "changes standard output, at line 2");
  EXPECT_EQ(expected.differenceIn(printing("pid 3\nsum 42\n")), "changes standard output, at line 3");
  EXPECT_THAT(expected.names(true), ElementsAre("standard output (bar lines that vary)"));
  EXPECT_NE(expecting({"3 samples\n"}).differenceIn(printing("4 samples\n")), "");
  EXPECT_EQ(
      expecting({"time: 0.10 sum 3.1, 5 GB/s\n"}).differenceIn(printing("time: 0.05 sum 3.1, 10 GB/s\n")),
      "");
  EXPECT_EQ(expecting({" Time in seconds =   0.91\nRuntime (s): 4\n"})
                .differenceIn(printing(" Time in seconds =   0.64\nRuntime (s): 3\n")),
            "");
  EXPECT_NE(expecting({"time in steps = 91\n"}).differenceIn(printing("time in steps = 64\n")), "");
  EXPECT_NE(expecting({"sum 3.1, took 5 ms\n"}).differenceIn(printing("sum 3.2, took 5 ms\n")), "");
  EXPECT_NE(expecting({"v=3.2 m/s\n"}).differenceIn(printing("v=3.3 m/s\n")), "");
  EXPECT_NE(expecting({""}).differenceIn(printing("oops\n")), "");
}

TEST(Outputs, WhatNeverRepeatsIsNamedAndNotCompared) {
  const ExpectedOutputs expected = expecting({"a\n", "b\nc\n"});
  EXPECT_EQ(expected.differenceIn(printing("anything")), "");
  EXPECT_THAT(expected.names(true), testing::IsEmpty());
  EXPECT_THAT(expected.names(false), ElementsAre("standard output"));
}

TEST(Outputs, EveryByteOfALongLineOfManyLinesAndOfBinaryDataCounts) {
  for (const char filler : {'x', '\n', '\0'}) {
    const std::string bytes(3 << 20, filler);
    const LineDigests digests = digestsOf(bytes);
    EXPECT_LE(digests.size(), 1 << 20);
    EXPECT_EQ(digestsOf(bytes), digests);
    for (const std::size_t at : {std::size_t{65535}, bytes.size() - 1})
      EXPECT_NE(digestsOf(std::string(bytes).replace(at, 1, "y")), digests) << at;
  }
}

TEST(Outputs, AFileMoreOrLessIsADifferenceUnlessNamesVary) {
  ExpectedOutputs expected;
  expected.learn({{"a", {3}}, {"log-1", {5}}});
  EXPECT_EQ(expected.differenceIn({{"log-1", {5}}}), "does not write a");
  EXPECT_EQ(expected.differenceIn({{"a", {3}}, {"log-2", {5}}}), "also writes log-2");
  expected.learn({{"a", {3}}, {"log-3", {5}}});
  EXPECT_EQ(expected.differenceIn({{"a", {3}}, {"log-4", {7}}}), "");
  EXPECT_EQ(expected.differenceIn({{"a", {7}}, {"log-4", {5}}}), "changes a");
}

/// Eleven rounds of one workload. Loop 2 is called from loop 1.
Profiles runsOf(double outer, double inner, double rest, const std::function<double(int)> &drift) {
  Profiles profiles(1);
  for (int round = 0; round < 11; ++round)
    profiles[0].push_back(
        {.stacks = {{{1}, outer * drift(round)}, {{2, 1}, inner * drift(round)}, {{}, rest * drift(round)}}});
  return profiles;
}

std::vector<Speedup> speedupsOf(const Profiles &plain, const Profiles &hinted) {
  std::vector<Speedup> speedups;
  for (const auto &each : compareGroups({{{1}, {{}}}, {{2}, {{}}}}, plain, hinted, plain))
    speedups.push_back(judge({each}, 0).speedup);
  return speedups;
}

double steady(int /*round*/) {
  return 1;
}

TEST(GroupTimes, ACalleesGainIsNotItsCallers) {
  const auto speedups = speedupsOf(runsOf(1, 2, 1, steady), runsOf(1, 1, 1, steady));
  EXPECT_NEAR(speedups[0].estimate, 1, 0.001);
  EXPECT_NEAR(speedups[1].estimate, 2, 0.001);
}

TEST(GroupTimes, DriftThatHitsTheWholeRunIsTakenOut) {
  const auto speedups =
      speedupsOf(runsOf(1, 1.1, 1, steady), runsOf(1, 1, 1, [](int round) { return 0.75 + (0.05 * round); }));
  EXPECT_GT(speedups[1].low, 1.09);
}

TEST(GroupTimes, AGainInTheRestOfTheProgramHidesNone) {
  const auto speedups = speedupsOf(runsOf(1, 1.5, 1.5, steady),
                                   runsOf(1, 1, 1, [](int round) { return 0.95 + (0.01 * round); }));
  EXPECT_NEAR(speedups[1].estimate, 1.5, 0.02);
}

TEST(GroupTimes, TimeThatMovesToTheRestOfTheProgramIsNoGain) {
  const auto speedups =
      speedupsOf(runsOf(1, 1, 1, steady), runsOf(1, 1, 2, [](int round) { return 0.75 + (0.05 * round); }));
  EXPECT_NEAR(speedups[1].estimate, 1, 0.01);
}

} // namespace
} // namespace looptune
