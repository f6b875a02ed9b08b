#include "passes/formats/lock_merge.h"
#include "passes/hint/settings.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::UnorderedElementsAre;

constexpr const char *amd = "AMD EPYC (family 25, model 1)";
constexpr const char *intel = "Intel Xeon (family 6, model 143)";

LockEntry entry(const char *function, unsigned width, const char *cpu, const char *target = "portable") {
  return {.loop = {function}, .target = target, .hint = toHint({.width = width}), .measuredOn = cpu};
}

/// As in "f 8" or "f 8 amd".
std::vector<std::string> summaryOf(const Lock &lock) {
  std::vector<std::string> lines;
  for (const LockEntry &each : parseLock(formatLock(lock), ""))
    lines.push_back(each.loop.function + " " + std::to_string(readSettings(each.hint).width) +
                    (each.onlyOn == modelIn(amd) ? " amd" : "") +
                    (each.onlyOn == modelIn(intel) ? " intel" : ""));
  return lines;
}

TEST(LockMerge, OnlyCpusThatDisagreeOnOneTargetAreToldApart) {
  EXPECT_THAT(
      summaryOf(mergeLocks(
          {}, {{entry("same", 4, amd), entry("differs", 4, amd), entry("native", 4, amd, "znver3")},
               {entry("same", 4, intel), entry("differs", 8, intel), entry("native", 8, intel, "spr"),
                entry("alone", 2, intel)}})),
      UnorderedElementsAre("same 4", "differs 4 amd", "differs 8 intel", "native 4", "native 8", "alone 2"));
}

TEST(LockMerge, WhatOneSideRemovedGoesUnlessTheOtherChangedIt) {
  const Lock base{entry("removed", 4, amd), entry("changed", 4, amd), entry("both", 4, amd)};
  EXPECT_THAT(summaryOf(mergeLocks(base, {{entry("both", 8, amd)},
                                          {base[0], entry("changed", 8, amd), entry("both", 16, amd)}})),
              UnorderedElementsAre("changed 8", "both 8"));
}

TEST(LockMerge, OnlyTwoChangesOfOneFunctionForOneCpuConflict) {
  LockEntry losing = entry("f", 16, amd);
  losing.place = "f.c:1:1";
  std::vector<std::string> conflicts;
  mergeLocks({entry("g", 2, amd)},
             {{entry("f", 8, amd), entry("g", 4, amd)}, {losing, entry("g", 2, amd)}, {entry("f", 4, intel)}},
             {}, &conflicts);
  EXPECT_THAT(conflicts, UnorderedElementsAre("f.c:1:1"));
}

TEST(LockMerge, MergingInStepsKeepsEachCpuThatAgreed) {
  const Lock agreed = mergeLocks({}, {{entry("f", 4, amd)}, {entry("f", 4, intel)}});
  EXPECT_THAT(summaryOf(mergeLocks({}, {agreed, {entry("f", 8, "other (family 26, model 2)")}})),
              UnorderedElementsAre("f 4 amd", "f 4 intel", "f 8"));
}

TEST(LockMerge, ACpuOnWhichNothingWonDoesNotGetTheOthersHint) {
  EXPECT_THAT(summaryOf(mergeLocks({}, {{entry("f", 4, amd)}, {}}, {amd, intel})),
              UnorderedElementsAre("f 4 amd"));
}

TEST(LockMerge, TuningAgainOnOneCpuLeavesTheOthersEntries) {
  Lock lock = mergeLocks({}, {{entry("f", 4, amd)}, {entry("f", 8, intel)}});
  const Lock others = takeOtherCpus(lock, amd);
  EXPECT_THAT(summaryOf(lock), UnorderedElementsAre("f 4 amd"));
  lock = {entry("f", 16, amd)};
  restoreOtherCpus(lock, others);
  EXPECT_THAT(summaryOf(lock), UnorderedElementsAre("f 16 amd", "f 8 intel"));
}

} // namespace
} // namespace looptune
