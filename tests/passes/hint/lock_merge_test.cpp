#include "passes/formats/lock_cpus.h"
#include "passes/formats/lock_merge.h"
#include "passes/hint/settings.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

constexpr const char *amd = "AMD EPYC (family 25, model 1)";
constexpr const char *intel = "Intel Xeon (family 6, model 143)";

LockEntry entry(const char *function, unsigned width, const char *cpu, const char *target = "portable") {
  return {.loop = {function},
          .target = target,
          .hint = toHint({.width = width}),
          .place = function,
          .speedup = 2,
          .measuredOn = cpu};
}

/// For another loop of the function.
LockEntry second(LockEntry entry) {
  entry.loop.code = entry.place = "second";
  return entry;
}

LockEntry unsafe(LockEntry entry) {
  entry.ivdep = true;
  return entry;
}

unsigned oneNest(const LockEntry & /*entry*/) {
  return 1;
}

/// What `lock` becomes when a tuning on the CPU ends with these entries.
Lock retuned(Lock lock, const char *cpu, const Lock &winners) {
  const CpuView view = CpuView::take(lock, cpu, oneNest);
  lock = winners;
  view.restore(lock);
  return lock;
}

/// As in "f 8" or "f 8 amd". An exemption has the width 0.
std::vector<std::string> summaryOf(const Lock &lock) {
  std::vector<std::string> lines;
  for (const LockEntry &each : parseLock(formatLock(lock), ""))
    lines.push_back(each.loop.function + " " + std::to_string(readSettings(each.hint).width) +
                    (each.onlyOn == modelIn(amd) ? " amd" : "") +
                    (each.onlyOn == modelIn(intel) ? " intel" : ""));
  return lines;
}

TEST(LockMerge, OnlyCpusThatDisagreeOnOneTargetAreToldApartAndOneServesAllOthers) {
  const Lock theirs{entry("same", 4, intel), entry("differs", 8, intel), entry("native", 8, intel, "spr"),
                    entry("alone", 2, intel)};
  const Lock merged = mergeLocks(
      {}, {{entry("same", 4, amd), entry("differs", 4, amd), entry("native", 4, amd, "znver3")}, theirs});
  EXPECT_THAT(summaryOf(merged), UnorderedElementsAre("same 4", "differs 4", "differs 8 intel", "native 4",
                                                      "native 8", "alone 2"));
  EXPECT_THAT(describeLosses(theirs, merged), ElementsAre(HasSubstr("at differs now holds only on Intel")));
}

TEST(LockMerge, TheHintThatAssumesLeastServesOtherCpusAndNoCpuGetsAMixture) {
  EXPECT_THAT(summaryOf(mergeLocks({}, {{unsafe(entry("f", 4, amd))}, {second(entry("f", 8, intel))}})),
              UnorderedElementsAre("f 4 amd", "f 8", "f 0 amd"));
}

TEST(LockMerge, ALockMergedWithItselfStaysAsItIs) {
  for (const Lock &lock : {Lock{entry("f", 4, amd), second(entry("f", 8, intel))},
                           mergeLocks({}, {{entry("f", 4, amd)}, {second(entry("f", 8, intel))}})})
    for (const Lock &base : {Lock(), lock})
      EXPECT_EQ(formatLock(mergeLocks(base, {lock, lock})), formatLock(lock));
}

TEST(LockMerge, WhatOneSideRemovedGoesUnlessTheOtherChangedIt) {
  const Lock base{entry("removed", 4, amd), entry("changed", 4, amd), entry("both", 4, amd)};
  EXPECT_THAT(summaryOf(mergeLocks(base, {{entry("both", 8, amd)},
                                          {base[0], entry("changed", 8, amd), entry("both", 16, amd)}})),
              UnorderedElementsAre("changed 8", "both 8"));
}

TEST(LockMerge, AnEntryForAnotherLoopDoesNotBringARemovedOneBack) {
  const Lock base{unsafe(entry("f", 4, amd))};
  for (const char *cpu : {amd, intel}) {
    const Lock theirs{base[0], second(entry("f", 8, cpu))};
    std::vector<std::string> conflicts;
    EXPECT_THAT(summaryOf(mergeLocks(base, {{}, theirs}, {}, &conflicts)), ElementsAre("f 8"));
    EXPECT_THAT(summaryOf(mergeLocks(base, {theirs, {}}, {}, &conflicts)), ElementsAre("f 8"));
    EXPECT_THAT(conflicts, ElementsAre());
  }
}

TEST(LockMerge, AnotherHintDoesNotBringARemovedPermissionBack) {
  std::vector<std::string> conflicts;
  EXPECT_THAT(mergeLocks({unsafe(entry("f", 4, amd))}, {{unsafe(entry("f", 8, intel))}, {}}, {}, &conflicts),
              testing::IsEmpty());
  EXPECT_THAT(conflicts, ElementsAre(HasSubstr("removed that permission")));
}

TEST(LockMerge, OnlyTwoChangesOfOneFunctionForOneCpuConflict) {
  std::vector<std::string> conflicts;
  mergeLocks({entry("g", 2, amd)},
             {{entry("f", 8, amd), entry("g", 4, amd)},
              {entry("f", 16, amd), entry("g", 2, amd)},
              {entry("f", 4, intel), entry("g", 2, amd)}},
             {}, &conflicts);
  EXPECT_THAT(conflicts, ElementsAre(HasSubstr("vectorize_width(16) at f")));
}

TEST(LockMerge, AChangeThatBuildsAlikeIsKept) {
  const Lock base{entry("f", 4, amd)};
  Lock theirs = base;
  theirs[0].tolerance = 0.5;
  EXPECT_EQ(mergeLocks(base, {base, theirs}).at(0).tolerance, 0.5);
}

TEST(LockMerge, MergingInStepsKeepsEachCpuThatAgreed) {
  const Lock agreed = mergeLocks({}, {{entry("f", 4, amd)}, {entry("f", 4, intel)}});
  EXPECT_THAT(summaryOf(mergeLocks({}, {{entry("f", 8, "other (family 26, model 2)")}, agreed})),
              UnorderedElementsAre("f 4 amd", "f 4 intel", "f 8"));
}

TEST(LockMerge, OnlyTheCpuOnWhichNothingWonGoesWithoutTheHint) {
  const Lock merged = mergeLocks({}, {{}, {entry("f", 4, amd)}}, {intel, amd});
  EXPECT_THAT(summaryOf(merged), UnorderedElementsAre("f 4", "f 0 intel"));
  EXPECT_EQ(formatLock(mergeLocks(merged, {merged, merged}, {intel, amd})), formatLock(merged));
}

TEST(CpuView, TuningAgainOnOneCpuLeavesTheOthersEntries) {
  const Lock merged = mergeLocks({}, {{entry("f", 4, amd)}, {entry("f", 8, intel)}});
  Lock seen = merged;
  CpuView::take(seen, intel, oneNest);
  EXPECT_THAT(summaryOf(seen), ElementsAre("f 8"));
  EXPECT_THAT(summaryOf(retuned(merged, intel, {entry("f", 16, intel)})),
              UnorderedElementsAre("f 4", "f 16 intel"));
  EXPECT_THAT(summaryOf(retuned(merged, intel, {})), UnorderedElementsAre("f 4", "f 0 intel"));
  EXPECT_THAT(summaryOf(retuned(merged, amd, {second(entry("f", 16, amd))})),
              UnorderedElementsAre("f 16", "f 8 intel", "f 0 intel"));
}

TEST(CpuView, TwoCpusThatTuneOneMergedLockBothKeepTheirResults) {
  const Lock base = mergeLocks({}, {{entry("f", 4, amd)}, {entry("f", 8, intel)}});
  const std::vector<Lock> sides{retuned(base, amd, {second(entry("f", 16, amd))}),
                                retuned(base, intel, {entry("f", 32, intel)})};
  for (const std::vector<std::string> &cpus :
       {std::vector<std::string>(), std::vector<std::string>{amd, intel}}) {
    std::vector<std::string> conflicts;
    EXPECT_THAT(summaryOf(mergeLocks(base, sides, cpus, &conflicts)),
                UnorderedElementsAre("f 16", "f 32 intel", "f 0 intel"));
    EXPECT_THAT(conflicts, ElementsAre());
  }
}

TEST(CpuView, ACpuThatAgreedKeepsItsHintWhenTheOtherChangesItsMind) {
  const Lock agreed = mergeLocks({}, {{entry("f", 4, amd)}, {entry("f", 4, intel)}});
  EXPECT_THAT(summaryOf(retuned(agreed, amd, {})), UnorderedElementsAre("f 4", "f 0 amd"));
}

TEST(CpuView, AnUntruePromiseGoesForEveryCpu) {
  Lock lock = mergeLocks({}, {{unsafe(entry("f", 4, amd))}, {unsafe(entry("f", 8, intel))}});
  CpuView view = CpuView::take(lock, intel, oneNest);
  EXPECT_THAT(summaryOf(view.dropUnsafe(lock.at(0))), ElementsAre("f 4"));
  lock.clear();
  view.restore(lock);
  EXPECT_THAT(lock, testing::IsEmpty());
}

} // namespace
} // namespace looptune
