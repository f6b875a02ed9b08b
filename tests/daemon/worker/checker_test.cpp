// Fault injection: each "variant" is the kernel with a bug that only one of the checks can see.
#include "daemon/worker/verify/checker.h"
#include "tests/daemon/worker/opened.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::HasSubstr;

struct Injection {
  std::string parameters = "float *out, const float *in";
  std::string body = "out[i] = in[i] * 2;";
  /// Statements of the variant, around its loop.
  std::string before;
  std::string after;
  bool reorders = false;
  bool mayOverlap = true;
  double tolerance = 1e-3;
  /// Makes the call slow to trace, whatever its arguments.
  bool slow = false;
};

wire::Checked check(const Injection &injection) {
  const char *loops = injection.slow
                          ? " for (int i = 0; i < 1000; i++) for (int pass = 0; pass < 10000; pass++)"
                          : " for (int i = 0; i < n; i++)";
  const auto source = [&](const std::string &before, const std::string &after) {
    return "#include <stdint.h>\nint f(" + injection.parameters + ", int n) { int r = 0; " + before + loops +
           " { " + injection.body + " } " + after + " return r; }";
  };
  Opened good(source("", ""), {{"n", "1000"}});
  const std::string object =
      Compiled(source(injection.before, injection.after)).build(wire::Job::EXACT).object();
  wire::Check request;
  request.set_seconds(100);
  request.set_tolerance(injection.tolerance);
  wire::Check::Variant &variant = *request.add_variants();
  variant.set_reorders(injection.reorders);
  variant.set_may_overlap(injection.mayOverlap);
  (*variant.mutable_steps())[0] = 32;
  return checkVariants(good.runtime, *good.workload, request, {good.runtime.jit().link(object, 0)})
      .results(0);
}

void expectCaught(const Injection &injection, v1::Trial::Outcome outcome, const char *detail) {
  const wire::Checked checked = check(injection);
  EXPECT_EQ(checked.outcome(), outcome) << checked.detail();
  EXPECT_THAT(checked.detail(), HasSubstr(detail));
  EXPECT_THAT(checked.input(), HasSubstr("n = "));
}

void expectPasses(const Injection &injection) {
  const wire::Checked checked = check(injection);
  EXPECT_EQ(checked.outcome(), v1::Trial::MEASURED) << checked.detail();
}

constexpr auto wrong = v1::Trial::WRONG_RESULT;

TEST(Checker, PassesTheSameCode) {
  expectPasses({});
}

TEST(Checker, ComparesMemoryAndTheReturnValue) {
  expectCaught({.after = "out[7] = 9;"}, wrong, "on the workload, out[7] is 9, not");
  expectCaught({.after = "r = 1;"}, wrong, "the return value is 1, not 0");
  expectCaught({.after = "out[n] = 0;"}, wrong, "out[1000]");
}

TEST(Checker, TriesSeveralSeeds) {
  // The variant remembers its first input in this process's memory.
  static float first = 0;
  expectCaught({.before = "float *first = (float *)" +
                          std::to_string(reinterpret_cast<std::uintptr_t>(&first)) +
                          "; if (!*first) *first = in[0]; r = n == 1000 && *first != in[0];"},
               wrong, "with seed 1");
}

TEST(Checker, TriesTripCountsOfZeroOneAndAroundTheStep) {
  for (const std::string trips : {"0", "1", "31", "32", "33", "63"})
    expectCaught({.after = "r = n == " + trips + ";"}, wrong, ("with n=" + trips + ",").c_str());
}

TEST(Checker, TriesMisalignedBuffers) {
  expectCaught({.after = "r = (uintptr_t)in % 16 != 0;"}, wrong, "misaligned");
}

TEST(Checker, TriesOverlapOnlyWhereTheSourceAndTheHintPermitIt) {
  const char *bug = "r = out == in + 1;";
  expectCaught({.after = bug}, wrong, "with `in` at -4 bytes from `out`");
  expectPasses({.after = bug, .mayOverlap = false});
  expectPasses({.parameters = "float *restrict out, const float *in",
                .after = "r = (uintptr_t)out - (uintptr_t)in == 4;"});
  expectPasses(
      {.parameters = "float *out, const int *in", .after = "r = (uintptr_t)out - (uintptr_t)in == 4;"});
}

TEST(Checker, PutsGuardPagesAtBothEnds) {
  expectCaught({.after = "if (n > 0) (void)((volatile const float *)in)[n];"}, v1::Trial::CRASHED,
               "end at a guard page");
  expectCaught({.after = "if (n > 0) (void)((volatile const float *)in)[-1];"}, v1::Trial::CRASHED,
               "start at a guard page");
}

TEST(Checker, TriesNanInfinitySignedZeroAndExtremeIntegers) {
  for (const std::string special :
       {"in[i] != in[i]", "in[i] == -__builtin_inff()", "in[i] == 0 && __builtin_signbit(in[i])"})
    expectCaught({.before = "for (int i = 0; i < n; i++) r |= " + special + ";"}, wrong,
                 "with NaN, infinities");
  expectCaught({.parameters = "int *out, const int *in",
                .body = "out[i] = ~in[i];",
                .before = "for (int i = 0; i < n; i++) r |= in[i] == INT32_MIN;"},
               wrong, "extreme integers");
}

TEST(Checker, TellsTheZerosApartButNoNanFromAnother) {
  expectCaught({.after = "for (int i = 0; i < n; i++) if (out[i] == 0) out[i] = -out[i];"}, wrong, "0, not");
  expectPasses(
      {.after = "for (int i = 0; i < n; i++) if (out[i] != out[i]) out[i] = __builtin_nanf(\"7\");"});
}

TEST(Checker, DropsInputsOnWhichTheDefaultIsUndefinedOrFaults) {
  const char *onExtremes = "for (int i = 0; i < n; i++) r |= in[i] == INT32_MAX;";
  expectPasses({.parameters = "int *restrict out, const int *in",
                .body = "out[i] = in[i] + 1;",
                .before = onExtremes});
  expectPasses({.parameters = "int *restrict out, const int *in",
                .body = "out[i] = 7 / (in[i] == INT32_MAX ? n - n + (in[i] < 0) : 1);",
                .before = onExtremes});
}

TEST(Checker, JudgesASlowCallWithConstantSizesAsAnyOther) {
  expectCaught({.after = "for (int i = 0; i < 200; i++) r |= in[i] != in[i];", .slow = true}, wrong,
               "with NaN");
  expectCaught({.after = "r = (uintptr_t)in % 16 == 4;", .slow = true}, wrong, "misaligned");
  expectCaught({.after = "(void)*(volatile float *)&in[1000];", .slow = true}, v1::Trial::CRASHED,
               "guard page");
  // The difference shows only where the default overflows.
  expectPasses({.parameters = "int *out, const int *in",
                .body = "out[i] = in[i] + 2000000;",
                .after = "for (int i = 0; i < 1000; i++) r |= in[i] > 2147000000;",
                .mayOverlap = false,
                .slow = true});
}

TEST(Checker, SurvivesAVariantThatHangs) {
  expectCaught({.after = "while (n == 1) __asm__ volatile(\"\");"}, v1::Trial::TIMED_OUT, "time limit");
}

TEST(Checker, BoundsTheErrorOfReordering) {
  Injection injection{
      .after = "for (int i = 0; i < n; i++) out[i] *= 1.0001f;", .reorders = true, .mayOverlap = false};
  const wire::Checked within = check(injection);
  EXPECT_EQ(within.outcome(), v1::Trial::MEASURED);
  EXPECT_NEAR(within.largest_error(), 1e-4, 1e-6);
  injection.tolerance = 1e-5;
  EXPECT_EQ(check(injection).outcome(), v1::Trial::OVER_TOLERANCE);
}

} // namespace
} // namespace looptune
