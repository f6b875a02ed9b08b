#include "client/program/profile/outputs.h"
#include "client/program/validate/group_times.h"
#include "support/files.h"

#include <gmock/gmock.h>

#include <thread>

namespace looptune {
namespace {

using testing::ElementsAre;

ExpectedOutputs expecting(const Words &outputs) {
  ExpectedOutputs expected({});
  for (const std::string &output : outputs)
    expected.learn({.output = output});
  return expected;
}

TEST(Outputs, LinesThatVaryOrTellTimesAreLeftOutAndTheRestCount) {
  const ExpectedOutputs expected =
      expecting({"pid 1\nsum 42\ntook 2 s\n9ms\n", "pid 2\nsum 42\ntook 2 s\n9ms\n"});
  EXPECT_EQ(expected.differenceIn({.output = "pid 3\nsum 42\ntook 1 s\n4ms\n"}), "");
  EXPECT_EQ(expected.differenceIn({.output = "pid 3\nsum 43\ntook 2 s\n9ms\n"}),
            "changes standard output, at line 2");
  EXPECT_EQ(expected.differenceIn({.output = "pid 3\nsum 42\n"}), "changes standard output, at line 3");
  EXPECT_EQ(expected.differenceIn({.failure = "exited with status 1"}), "exited with status 1");
  EXPECT_THAT(expected.names(true), ElementsAre("standard output (bar lines that vary)"));
  EXPECT_NE(expecting({"3 samples\n"}).differenceIn({.output = "4 samples\n"}), "");
  EXPECT_EQ(
      expecting({"time: 0.10 sum 3.1, 5 GB/s\n"}).differenceIn({.output = "time: 0.05 sum 3.1, 10 GB/s\n"}),
      "");
  EXPECT_NE(expecting({"sum 3.1, took 5 ms\n"}).differenceIn({.output = "sum 3.2, took 5 ms\n"}), "");
  EXPECT_NE(expecting({"v=3.2 m/s\n"}).differenceIn({.output = "v=3.3 m/s\n"}), "");
  EXPECT_NE(expecting({""}).differenceIn({.output = "oops\n"}), "");
}

TEST(Outputs, WhatNeverRepeatsIsNamedAndNotCompared) {
  const ExpectedOutputs expected = expecting({"a\n", "b\nc\n"});
  EXPECT_EQ(expected.differenceIn({.output = "anything"}), "");
  EXPECT_THAT(expected.names(true), testing::IsEmpty());
  EXPECT_THAT(expected.names(false), ElementsAre("standard output"));
}

TEST(Outputs, FilesAreFoundBelowTheFolderAndByName) {
  const ScratchFolder inside;
  const ScratchFolder outside;
  // A file's times come from a coarse clock.
  constexpr std::chrono::milliseconds tick(20);
  writeFile(inside.path() / "old", "");
  std::this_thread::sleep_for(2 * tick);
  const auto start = std::filesystem::file_time_type::clock::now() - tick;
  const std::string made = std::filesystem::canonical(inside.path()) / "made";
  const std::string named = std::filesystem::canonical(outside.path()) / "named";
  for (const std::string &file : {made, named})
    writeFile(file, std::string("\0\1", 2));
  // As a compressor gives its output the time of its input.
  std::filesystem::last_write_time(made, start - std::chrono::hours(1));
  const Words files = filesWritten({{"app", "--out=" + named}, inside.path()}, {}, start);
  ASSERT_THAT(files, testing::UnorderedElementsAre(made, named));

  ExpectedOutputs expected(files);
  expected.learn({.start = start});
  writeFile(made, std::string("\0\3", 2));
  std::filesystem::last_write_time(made, start - std::chrono::hours(1));
  EXPECT_EQ(expected.differenceIn({.start = start}), "changes " + made);
  writeFile(made, std::string("\0\1", 2));
  writeFile(named, std::string("\0\2", 2));
  EXPECT_EQ(expected.differenceIn({}), "changes " + named);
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
    speedups.push_back(judge(each, 0).speedup);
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

TEST(GroupTimes, TimeThatMovesToTheRestOfTheProgramIsNoGain) {
  const auto speedups =
      speedupsOf(runsOf(1, 1, 1, steady), runsOf(1, 1, 2, [](int round) { return 0.75 + (0.05 * round); }));
  EXPECT_NEAR(speedups[1].estimate, 1, 0.001);
}

} // namespace
} // namespace looptune
