#include "daemon/worker/timing/call_timer.h"
#include "tests/daemon/worker/opened.h"

#include <gmock/gmock.h>

#include <cmath>

namespace looptune {
namespace {

using testing::HasSubstr;

std::uint64_t steadyCallsOf(const std::string &body) {
  const Opened opened("void f(float *x, float *y, int *at, int n) { for (int i = 0; i < n; i++) { " + body +
                          " } }",
                      {{"n", "64"}});
  CallTimer timer(opened.runtime, *opened.workload);
  timer.calibrate();
  return timer.steadyCalls();
}

std::string dependenceIn(const std::string &body, const char *k) {
  const Opened opened("void f(int *a, int k, int n) { for (int i = 0; i < n; i++) { " + body + " } }",
                      {{"n", "100"}, {"k", k}});
  const wire::Prepared prepared = opened.workload->report();
  return prepared.dependences().contains(0) ? prepared.dependences().at(0) : "";
}

TEST(CallTimer, RestoresInputsBeforeTheyDrift) {
  EXPECT_GT(steadyCallsOf("y[i] = x[i] * 0.01f;"), 1'000'000U);
  // Denormal or infinite after some 19 calls.
  EXPECT_LE(steadyCallsOf("x[i] *= 0.01f;"), 8U);
  EXPECT_LE(steadyCallsOf("x[i] *= 100;"), 8U);
  EXPECT_EQ(steadyCallsOf("if (x[i] > x[i + 1]) { float t = x[i]; x[i] = x[i + 1]; x[i + 1] = t; }"), 1U);
  EXPECT_EQ(steadyCallsOf("y[(*at)++] = x[i];"), 1U);
}

TEST(CallTimer, NeverShowsAKernelItsOwnSortedOutput) {
  // Traps if it meets an input that it has put in order already.
  const Opened opened(R"(void f(unsigned *a, int n) {
    int swaps = 0;
    for (int i = 1; i < n; i++)
      for (int j = i; j > 0 && a[j - 1] > a[j]; j--, swaps++) { unsigned t = a[j]; a[j] = a[j - 1]; a[j - 1] = t; }
    if (swaps == 0) __builtin_trap();
  })",
                      {{"n", "32"}});
  CallTimer timer(opened.runtime, *opened.workload);
  timer.calibrate();
  const unsigned placements = timer.getReady(true);
  EXPECT_FALSE(runCatchingFaults(60, [&] {
    timer.repeated(opened.runtime.baseline(), 50, placements - 1);
    timer.rotating(opened.runtime.baseline(), 500);
  }));
}

TEST(CallTimer, RotatesThroughMoreOutcomesThanAPredictorLearns) {
  // Returns its first element through `seen`, a fixed address that the timer knows nothing of.
  static std::array<float, 4096> seen;
  static int count = 0;
  const Opened opened(
      "void f(const float *x, float *y, int n) { for (int i = 0; i < n; i++) if (x[i] > 0) y[i] = 1;"
      "((float *)" +
          std::to_string(reinterpret_cast<std::uintptr_t>(seen.data())) + ")[(*(int *)" +
          std::to_string(reinterpret_cast<std::uintptr_t>(&count)) + ")++ & 4095] = x[0]; }",
      {{"n", "16"}});
  CallTimer timer(opened.runtime, *opened.workload);
  timer.calibrate();
  timer.getReady(true);
  ASSERT_FALSE(runCatchingFaults(60, [&] { timer.rotating(opened.runtime.baseline(), seen.size()); }));
  EXPECT_GT(std::set(seen.begin(), seen.end()).size(), 4000U);
}

TEST(Workload, SeesDependencesBetweenIterationsOnly) {
  EXPECT_THAT(dependenceIn("a[i + k] = a[i] + 1;", "3"),
              HasSubstr("a[3] is stored in one iteration and used in another, 3 apart"));
  EXPECT_THAT(dependenceIn("a[i] = a[i + k] + 1;", "2"), HasSubstr("2 apart"));
  EXPECT_THAT(dependenceIn("a[i * k] = i;", "0"), HasSubstr("1 apart"));
  EXPECT_EQ(dependenceIn("a[i + k] = a[i] + 1;", "0"), "");
  EXPECT_EQ(dependenceIn("a[i + k] = a[i] + 1;", "100"), "");
}

TEST(Workload, FindsTheArgumentThatSetsEachTripCount) {
  const Opened opened("void f(int *a, int scale, int rows, int bytes) { for (int r = 1; r < rows; r++) for "
                      "(int c = 0; c < bytes; c += 4) a[r * 999 + c] = scale * c; }");
  EXPECT_EQ(opened.workload->findSize(0).name(), "rows");
  EXPECT_EQ(opened.workload->findSize(1).name(), "bytes");
  EXPECT_EQ(opened.workload->findSize(1).slope(), 0.25);
}

TEST(Workload, SteadiesClocksAndRandAndNoticesWhatStillDoesNotRepeat) {
  const auto repeats = [](const std::string &value) {
    const std::string source =
        "#include <stdlib.h>\n#include <time.h>\n"
        "void f(long *a, int n) { struct timespec t; for (int i = 0; i < n; i++) a[i] = " +
        value + "; }";
    return Opened(source).workload->report().repeatable();
  };
  EXPECT_TRUE(repeats("rand() + clock() + clock_gettime(CLOCK_MONOTONIC, &t) + t.tv_nsec"));
  EXPECT_FALSE(repeats("__builtin_readcyclecounter()"));
}

TEST(Workload, APageThatOnlyAnUntakenBranchWouldTouchHasMemoryWhenItIsTimed) {
  const Opened opened(
      "void f(double *y, const double *x, int n) { for (int i = 0; i < n; i++) if (x[i] > 100) y[i] = 0; }",
      {{"n", "4000"}});
  CallTimer timer(opened.runtime, *opened.workload);
  timer.calibrate();
  const auto &buffers = opened.workload->first().buffers();
  const Buffer &untouched = *std::ranges::find(buffers, "y", &Buffer::name);
  EXPECT_TRUE(untouched.touched().empty());
  EXPECT_GE(untouched.pages.size() * pageBytes, 4000 * sizeof(double));
}

} // namespace
} // namespace looptune
