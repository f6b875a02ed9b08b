// Fault injection on inputs unlike the workload. Each source is compiled twice, and BUG is 1 in the variant.
#include "daemon/worker/verify/checker.h"
#include "support/llvm_release.h"
#include "tests/daemon/worker/opened.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

struct Options {
  std::map<std::string, std::string> arguments;
  std::function<void(wire::Check::Variant &)> adjust = [](wire::Check::Variant &) {};
  std::string file = "kernel.c";
};

wire::Checks check(const std::string &source, const Options &options = {}) {
  const auto with = [&](const char *bug) { return absl::StrReplaceAll(source, {{"BUG", bug}}); };
  const Words flags{"-O2", "-w"};
  Opened good(with("0"), options.arguments, flags, options.file);
  const std::string object = Compiled(with("1"), flags, options.file).build(wire::Job::EXACT).object();
  wire::Check request;
  request.set_seconds(100);
  request.set_tolerance(1e-3);
  wire::Check::Variant &variant = *request.add_variants();
  variant.set_may_overlap(true);
  for (unsigned loop = 0; loop < good.program.loops; ++loop)
    (*variant.mutable_steps())[loop] = 8;
  options.adjust(variant);
  return checkVariants(good.runtime, *good.workload, request, {good.runtime.jit().link(object, 0)});
}

/// What the checks hold against the variant.
std::string faultIn(const std::string &source, const Options &options = {}) {
  return check(source, options).results(0).detail();
}

std::string loopOver(const std::string &parameters, const std::string &body) {
  return "#include <math.h>\n#include <stdlib.h>\nvoid f(float *restrict out, " + parameters +
         ", int n) { for (int i = 0; i < n; i++) { " + body + " } }";
}

TEST(Exploration, ReachesBranchesOnData) {
  for (const char *condition : {"x[i] > 1", "x[i] < -5e8f", "x[i] > 70 && x[i] < 71", "x[i] == 0.375f",
                                "x[i] == limit", "k[i] == 123456", "k[i] < 0", "k[i] == 4444 && x[i] > 3000"})
    EXPECT_THAT(
        faultIn(loopOver("const float *x, const int *k, float limit",
                         std::string("out[i] = x[i] + k[i] / 4; if (") + condition + ") out[i] = BUG;")),
        HasSubstr("is 1, not 0"))
        << condition;
}

TEST(Exploration, TriesOtherValuesOfFlagsAndModes) {
  const Options given{{{"mode", "1"}}};
  EXPECT_THAT(faultIn(loopOver("int mode", "out[i] = mode == 41 ? BUG : 2;"), given), HasSubstr("mode=41"));
  EXPECT_THAT(faultIn(loopOver("int mode", "out[i] = 2; if ((mode & 65) == 64) out[i] = BUG;"), given),
              HasSubstr("mode=64"));
  EXPECT_THAT(
      faultIn(loopOver("int mode", "switch (mode) { case 1: out[i] = 2; break; case 90: out[i] = BUG; }")),
      HasSubstr("mode=90"));
  EXPECT_THAT(faultIn(loopOver("_Bool plain, const float *x", "out[i] = !plain && x[i] > 500 ? BUG : 2;")),
              HasSubstr("plain=0 and"));
}

TEST(Exploration, TriesNullForAPointerThatIsTestedEvenIfOtherSizesMustChange) {
  EXPECT_THAT(faultIn(loopOver("const float *gains, int channels",
                               "float fade[4]; const float *gain = gains ? gains : fade;"
                               "if (!gains) for (int c = 0; c < channels; c++) fade[c] = BUG;"
                               "for (int c = 0; c < channels; c++) out[i * channels + c] = gain[c];"),
                      {{{"channels", "100"}}, [](auto &variant) { (*variant.mutable_steps())[0] = 16; }}),
              HasSubstr("`gains` null and channels="));
  EXPECT_THAT(faultIn("struct layer { float *bias; };\n" +
                      loopOver("struct layer *layer", "out[i] = layer->bias ? layer->bias[i] : BUG;")),
              HasSubstr("`layer.bias` null"));
}

constexpr const char *lagging =
    "void f(float *a, int lag, int n) { for (int k = 0; k < n; k++) { int i = BUG ? n - 1 - k : k;"
    "a[i + lag] = a[i] + 1; } }";

TEST(Exploration, MakesIterationsMeetUnlessTheUserPromisedThatTheyDoNot) {
  Options options{{{"lag", "4000"}, {"n", "100"}}};
  EXPECT_THAT(faultIn(lagging, options), HasSubstr("lag=1,"));
  options.adjust = [](wire::Check::Variant &variant) { variant.add_independent(0); };
  EXPECT_EQ(faultIn(lagging, options), "");
}

TEST(Exploration, TriesBothSidesOfAGuard) {
  const Options options{{{"n", "100"}}, [](wire::Check::Variant &variant) {
                          (*variant.mutable_most_trips())[0] = 300;
                          variant.set_tied_to_sizes(true);
                        }};
  EXPECT_THAT(faultIn(loopOver("float x", "out[i] = BUG * (n > 300);"), options), HasSubstr("n=301"));
  EXPECT_THAT(faultIn(loopOver("int *k", "out[i] = k[i] + BUG * (n == 100 & k[i] == -1);"), options),
              HasSubstr("out["));
}

TEST(Exploration, TellsWhichZeroAMaximumIs) {
  EXPECT_THAT(
      faultIn("float f(const float *x, int n) { float m = -9; for (int i = 0; i < n; i++)"
              "if (x[i] < 0.001f && x[i] > -1 && (BUG ? x[i] >= m : x[i] > m)) m = x[i]; return m; }"),
      HasSubstr("0, not"));
}

TEST(Exploration, RefusesAFloatingPointFlagThatTheDefaultDoesNotRaise) {
  const wire::Checked checked =
      check(loopOver("const float *x", "volatile float q = 0; if (BUG || x[i] != 0) q = 1 / x[i];"
                                       "out[i] = x[i] != 0 ? q : 0;"))
          .results(0);
  EXPECT_EQ(checked.outcome(), v1::Trial::REFUSED);
  EXPECT_THAT(checked.detail(), HasSubstr("flag for a division by zero"));
}

TEST(Exploration, ComparesTheMemoryThatAFailedAssertionFinds) {
  EXPECT_THAT(faultIn(loopOver("const int *k", "if (k[i] == 7777) { out[0] = BUG; abort(); } out[i] = 2;")),
              HasSubstr("out[0] is 1, not 0"));
}

TEST(Exploration, DropsInputsThatBreakAPrecondition) {
  const Options options{{{"k", "8"}, {"n", "8"}}};
  // Each variant differs only where the source is undefined.
  const auto faultOf = [&](const char *body) { return faultIn(loopOver("int k", body), options); };
  EXPECT_EQ(faultOf("float t[8]; for (int j = 0; j < n && j < 8; j++) t[j] = j;"
                    "out[i] = t[k - 1] + BUG * (k < 1 || k > 8);"),
            "");
  EXPECT_EQ(
      faultOf("float *t = malloc(32); t[k % 10 - 1] = i; out[i] = t[k % 10 - 1] + BUG * (k == 9); free(t);"),
      "");
  EXPECT_EQ(faultOf("static float t[2][8], u[16]; t[1][k - 1] = u[i & 1]; out[i] = BUG * (k > 8);"), "");
  EXPECT_EQ(faultOf("float v; if (k == 8) v = i; else if (k == 1) v = -i; else if (BUG) v = 77; out[i] = v;"),
            "");
  EXPECT_EQ(faultOf("for (int j = 0; j < 9; j += k) out[i] += 1 + BUG * (k == 0);"), "");
}

TEST(Exploration, NamesTheBranchesThatNoInputTook) {
  const wire::Checks checks = check("void f(unsigned *a, int n) {\n"
                                    "  if (n * n == 2) a[0] = 0;\n"
                                    "  for (int i = 0; i < n; i++) {\n"
                                    "    a[i] += a[i] == 99 ? 1 : 2;\n"
                                    "    if (a[i] * a[i] == 3) a[i] = 0;\n"
                                    "} }");
  std::vector<unsigned> missed;
  for (int index = 0; index < checks.branches_size(); ++index)
    if (!checks.results(0).taken(index))
      missed.push_back(checks.branches(index).place().line());
  EXPECT_EQ(checks.branches_size(), 6);
  EXPECT_THAT(missed, ElementsAre(5));
}

TEST(Overlap, KeepsTheRestrictOfACallee) {
  const auto faultWith = [](const char *attribute, const char *qualifier) {
    return faultIn(absl::StrReplaceAll(
        "ATTRIBUTE static void add(float *QUALIFIER to, const float *from, int n) {"
        "  for (int k = 0; k < n; k++) { int i = BUG ? n - 1 - k : k; to[i] = from[i] + 1; } }"
        "void f(float *a, float *b, int n) { add(a, b, n); }",
        {{"ATTRIBUTE", attribute}, {"QUALIFIER", qualifier}}));
  };
  EXPECT_THAT(faultWith("", ""), HasSubstr("bytes from `a`"));
  EXPECT_THAT(faultWith("", "restrict"), IsEmpty());
  EXPECT_THAT(faultWith("__attribute__((noinline))", "restrict"), IsEmpty());
}

TEST(Overlap, LetsMemoryChangeItsType) {
  EXPECT_THAT(
      faultIn("void f(short *out, const float *in, int n) { for (int k = 0; k < n; k++) {"
              "int i = BUG ? n - 1 - k : k; out[i] = in[i] * 1000; __asm__(\"\" ::: \"memory\"); } }"),
      HasSubstr("with `out` at 0 bytes from `in`"));
}

class Fortran : public testing::Test {
  void SetUp() override {
    if (!canRun(release::flang))
      GTEST_SKIP() << "flang is not installed";
  }
};

/// `add` runs backwards in the variant if INNER is BUG, and so does the loop of its calls if OUTER is.
std::string echo(const char *inner, const char *outer) {
  return absl::StrReplaceAll(R"(
subroutine f(u, m, n, lag)
  integer :: m, n, lag, i, k
  real :: u(m * n + lag)
  do k = 0, n - 1
    i = merge(n - 1 - k, k, OUTER == 1 .and. lag >= m)
    call add(u(i * m + lag + 1:i * m + lag + m), u(i * m + 1:i * m + m))
  end do
contains
  subroutine add(to, from)
    real :: to(:), from(:)
    integer :: j, l
    do l = 1, size(to)
      j = merge(size(to) + 1 - l, l, INNER == 1)
      to(j) = to(j) + from(j)
    end do
  end subroutine
end subroutine
)",
                             {{"INNER", inner}, {"OUTER", outer}});
}

TEST_F(Fortran, DummyArgumentsLieApartWithinOneCallOnly) {
  Options options{.file = "kernel.f90"};
  options.arguments = {{"m", "3"}, {"n", "30"}, {"lag", "4000"}};
  options.adjust = [](wire::Check::Variant &variant) { variant.set_tied_to_sizes(true); };
  EXPECT_EQ(faultIn(echo("BUG", "0"), options), "");
  EXPECT_THAT(faultIn(echo("0", "BUG"), options), HasSubstr("lag=3,"));
}

TEST_F(Fortran, OptionalArgumentsGoAbsentAndArraysGetStrides) {
  const auto faultIf = [](const std::string &condition) {
    return faultIn(
        "subroutine f(a, scale)\nreal :: a(:)\nreal, optional :: scale\ndo i = 1, size(a)\na(i) = 2\nif (" +
            condition + ") a(i) = BUG\nend do\nend subroutine\n",
        {.file = "kernel.f90"});
  };
  EXPECT_THAT(faultIf(".not. present(scale)"), HasSubstr("present(scale)=0"));
  EXPECT_THAT(faultIf(".not. is_contiguous(a)"), HasSubstr("arrays of stride 2"));
}

} // namespace
} // namespace looptune
