#include "passes/formats/lock.h"
#include "passes/hint/spelling.h"
#include "support/target/target.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

/// Version 1, as it is released. Every later release must read this text.
constexpr const char *firstVersion = R"lock({
  "looptune_lock": 1,
  "loops": [
    {
      "place": "include/dot.h:9:3",
      "hint": "vectorize_width(32) interleave_count(2)",
      "class": "exact",
      "speedup": 1.89,
      "trip_counts": [768,48],
      "measured_on": "AMD EPYC (family 25, model 1)",
      "target": "x86_64 znver3 -O3 80dbb4",
      "llvm": "22.1.8",
      "file": "src/a \"b\".cpp",
      "function": "_Z3dotPKaS0_i",
      "code": "81e03e2258177eda",
      "ordinal": 1
    },
    {
      "place": "src/z.c:1:1",
      "hint": "!{!\"llvm.loop.unroll.runtime.disable\"}",
      "class": "reassoc,ivdep",
      "speedup": 2.0,
      "trip_counts": [],
      "measured_on": "",
      "target": "x86_64 x86-64 -O2 -mtune=generic 000000",
      "llvm": "22.1.8",
      "file": "src/z.c",
      "function": "z",
      "code": "0000000000000000",
      "ordinal": 0
    }
  ]
}
)lock";

std::string errorIn(const std::string &text) {
  try {
    parseLock(text, "looptune.lock");
  } catch (const LockError &error) {
    return error.what();
  }
  return "no error";
}

std::string with(const std::string &old, const std::string &replacement) {
  std::string text = firstVersion;
  return text.replace(text.find(old), old.size(), replacement);
}

TEST(Lock, AReleasedEntryHoldsUnderAnyOptionsUnlessAnotherNamesThem) {
  Lock lock = parseLock(firstVersion, "lock");
  const std::string withOption = lock[0].target + " -fno-vectorize";
  EXPECT_TRUE(lock[0].isFor(withOption));
  EXPECT_FALSE(lock[0].isFor(lock[0].target + "0"));
  lock.push_back({lock[0].loop, withOption, lock[0].llvm});
  lock = parseLock(formatLock(lock), "lock");
  EXPECT_FALSE(lock[0].isFor(withOption));
  EXPECT_TRUE(lock[1].isFor(withOption));
}

TEST(Lock, TheFirstVersionIsReadWholeAndWrittenBackAsItWas) {
  Lock lock = parseLock(firstVersion, "");
  ASSERT_EQ(lock.size(), 2);
  EXPECT_EQ(lock[0].loop, (LoopIdentity{"_Z3dotPKaS0_i", "src/a \"b\".cpp", "81e03e2258177eda", 1}));
  EXPECT_EQ(lock[0].hint, toHint({.width = 32, .interleave = 2}));
  EXPECT_THAT(lock[0].tripCounts, testing::ElementsAre(768, 48));
  EXPECT_FALSE(lock[0].reassoc || lock[0].ivdep);
  EXPECT_TRUE(lock[1].reassoc && lock[1].ivdep);
  std::swap(lock[0], lock[1]);
  EXPECT_EQ(formatLock(lock), firstVersion);
}

TEST(Lock, OnlyAHandOverOrAnEntryForOneCpuNeedsTheThirdVersion) {
  Lock lock = parseLock(firstVersion, "");
  lock[0].onlyOn = modelNumber(25, 1);
  lock[1].target += " instead of gcc 12.2.0";
  lock[1].handedOver = {"src/z.c"};
  const std::string text = formatLock(lock);
  EXPECT_THAT(text, testing::AllOf(HasSubstr(R"("looptune_lock": 3)"), HasSubstr(R"("only_on": [25,1])"),
                                   HasSubstr(R"("class": "clang,reassoc,ivdep")")));
  EXPECT_EQ(parseLock(text, "")[1].replacedCompiler(), "gcc 12.2.0");
  EXPECT_EQ(formatLock(parseLock(text, "")), text);
  EXPECT_THAT(errorIn(with("\"speedup\": 2.0", "\"only_on\": [25]")),
              StartsWith("looptune.lock:22: \"only_on\" must be a CPU's family and model"));
}

TEST(Lock, AnEntryMayTakeAHintAway) {
  EXPECT_THAT(parseLock(formatLock({LockEntry{}}), "").at(0).hint, testing::IsEmpty());
}

TEST(Lock, WhatEditorsAddChangesNothing) {
  std::string text = "\xEF\xBB\xBF";
  for (const char letter : std::string_view(firstVersion))
    text += letter == '\n' ? "\r\n" : std::string(1, letter);
  EXPECT_EQ(formatLock(parseLock(text, "")), firstVersion);
}

TEST(Lock, DamageIsNamedWithItsLine) {
  EXPECT_THAT(errorIn(with("      \"speedup\": 1.89", "<<<<<<< HEAD\n")),
              StartsWith("looptune.lock:8: a merge conflict"));
  EXPECT_THAT(errorIn(with("1.89,", "1.89,,")), StartsWith("looptune.lock:8: it is not JSON"));
  EXPECT_THAT(errorIn(with("1.89", "1e999")), StartsWith("looptune.lock:8: it is not JSON"));
  EXPECT_THAT(errorIn(with("(32)", "(33)")), StartsWith("looptune.lock:6: \"hint\" cannot be read"));
  EXPECT_THAT(errorIn(with("reassoc,ivdep", "any")), StartsWith("looptune.lock:21: \"class\" must be"));
  EXPECT_THAT(errorIn(with("\"ordinal\": 0", "\"ordinal\": -1")),
              StartsWith("looptune.lock:30: \"ordinal\" is not a count"));
  EXPECT_THAT(errorIn(with("\"z\"", "7")),
              StartsWith("looptune.lock:28: \"function\" has a value of the wrong type"));
  EXPECT_THAT(errorIn(with("\"code\": \"0", "\"coed\": \"0")),
              StartsWith("looptune.lock:18: the entry has no \"code\""));
  EXPECT_THAT(errorIn(with("\"speedup\": 2.0", "\"hint\": \"\"")),
              StartsWith("looptune.lock:22: \"hint\" comes twice"));
  EXPECT_THAT(errorIn(with("\"loops\": [", "\"loops\": [\n3,")),
              StartsWith("looptune.lock:4: an entry must be an object"));
  EXPECT_THAT(errorIn(with("\": 1,", "\": 5,")),
              StartsWith("looptune.lock:2: it has version 5, from a newer looptune"));
  EXPECT_THAT(errorIn(std::string(firstVersion, 200)), StartsWith("looptune.lock:9: it is not JSON"));
  EXPECT_THAT(errorIn(""), StartsWith("looptune.lock:1: it is not JSON"));
  EXPECT_THAT(errorIn("[]"), StartsWith("looptune.lock:1: it does not begin with"));
  EXPECT_THAT(errorIn(std::string(100000, '[')), StartsWith("looptune.lock:1: it is nested too deeply"));
  EXPECT_THAT(errorIn(formatLock({LockEntry{}, LockEntry{}})),
              StartsWith("looptune.lock:19: an earlier entry"));
}

TEST(Lock, PathsAreRelativeWithinACheckoutAndAbsoluteOutside) {
  EXPECT_EQ(pathInLock("/no/such/project/build/../src/a.c", "/no/such/project"), "src/a.c");
  EXPECT_EQ(pathInLock("/no/such/vendor/b.c", "/no/such/project"), "../vendor/b.c");
  EXPECT_EQ(pathInLock("/elsewhere/c.h", "/no/such/project"), "/elsewhere/c.h");
}

} // namespace
} // namespace looptune
