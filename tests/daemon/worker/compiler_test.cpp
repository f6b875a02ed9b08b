// The code timed is the code shipped.
#include "passes/hint/spelling.h"
#include "tests/daemon/worker/opened.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <llvm/Object/ObjectFile.h>

#include <set>

namespace looptune {
namespace {

/// PRAGMA marks the first loop.
constexpr std::array sources{
    R"(int f(const signed char *a, const signed char *b, int n) {
  int dot = 0;
PRAGMA
  for (int i = 0; i < n; i++) dot += a[i] * b[i];
  return dot;
})",
    R"(float sqrtf(float), expf(float);
float f(const float *x, float *y, int n) {
  float sum = 0;
PRAGMA
  for (int i = 0; i < n; i++) { y[i] = x[i] * y[i] + 1 / sqrtf(x[i]); sum += expf(y[i]); }
  return sum;
})",
    R"(static inline int clamp(int v) { return v < 0 ? 0 : v > 255 ? 255 : v; }
double weights[3];
void f(const unsigned char *in, unsigned char *out, int w, int h) {
PRAGMA
  for (int y = 0; y < h; y++)
    for (int x = 0; x < w; x++) {
      double v = 0;
      for (int c = 0; c < 3; c++) v += weights[c] * in[3 * (y * w + x) + c];
      out[y * w + x] = clamp((int)v);
    }
})"};

std::string machineCode(const std::string &object) {
  std::string code;
  const auto file = cantFail(llvm::object::ObjectFile::createObjectFile(llvm::MemoryBufferRef(object, "")));
  for (const llvm::object::SectionRef &section : file->sections())
    if (section.isText() || cantFail(section.getName()).starts_with(".rodata"))
      code += absl::BytesToHexString(cantFail(section.getContents()).str());
  return code;
}

std::string withPragma(const std::string &source, const std::string &pragma) {
  return absl::StrReplaceAll(source, {{"PRAGMA", pragma}});
}

std::string clangsCode(const std::string &source, Words flags) {
  flags.emplace_back("-c");
  return machineCode(runClang(source, flags));
}

TEST(Compiler, BaselineIsTheCodeThatClangEmits) {
  const std::vector<Words> flagSets{{"-O1"},
                                    {"-O2"},
                                    {"-O3"},
                                    {"-Os"},
                                    {"-Oz"},
                                    {"-O3", "-march=native"},
                                    {"-O2", "-march=x86-64-v2", "-fPIC"},
                                    {"-O3", "-march=skylake-avx512", "-mprefer-vector-width=512"},
                                    {"-O3", "-march=haswell", "-ffast-math"},
                                    {"-O3", "-march=haswell", "-ffast-math", "-fveclib=libmvec"},
                                    {"-O3", "-march=haswell", "-ffp-contract=fast", "-fno-math-errno"},
                                    {"-O3", "-march=haswell", "-fno-vectorize"},
                                    {"-O3", "-fno-slp-vectorize", "-fno-unroll-loops", "-falign-loops=64"},
                                    {"-O3", "-mllvm", "-force-vector-interleave=1"}};
  std::set<std::string> seen;
  for (const Words &flags : flagSets) {
    std::string all;
    for (const char *marked : sources) {
      const std::string source = withPragma(marked, "");
      const std::string ours = machineCode(Compiled(source, flags).build(wire::Job::EXACT).object());
      EXPECT_EQ(ours, clangsCode(source, flags)) << absl::StrJoin(flags, " ") << "\n" << source;
      all += ours;
    }
    // Or the comparison would say nothing of this set.
    EXPECT_TRUE(seen.insert(all).second) << absl::StrJoin(flags, " ") << " gives the code of another set";
  }
}

TEST(Compiler, AVariantIsTheCodeOfItsPragma) {
  const Words flags{"-O3", "-march=haswell"};
  const std::vector<std::pair<int, const char *>> cases{
      {0, "vectorize_width(32) interleave_count(2)"},
      {0, "vectorize_width(8) interleave_count(1) vectorize_predicate(enable)"},
      {0, "vectorize_width(16) unroll_count(3)"},
      {0, "vectorize(disable) unroll(disable)"},
      {1, "unroll_count(3)"},
      {2, "unroll_count(2)"}};
  for (const auto &[index, hint] : cases) {
    const std::string expected =
        clangsCode(withPragma(sources.at(index), std::string("#pragma clang loop ") + hint), flags);
    const Compiled plain(withPragma(sources.at(index), ""), flags);
    EXPECT_EQ(machineCode(plain.build(wire::Job::EXACT, variantOf(0, hint)).object()), expected) << hint;
    const Compiled hinted(withPragma(sources.at(index), "#pragma clang loop interleave_count(8)"), flags);
    EXPECT_EQ(machineCode(hinted.build(wire::Job::QUICK, variantOf(0, hint)).object()), expected) << hint;
  }
}

TEST(Compiler, ReportsWhatLlvmReallyDid) {
  const Compiled compiled(withPragma(sources[0], ""), {"-O3", "-march=haswell"});
  const v1::Effect effect =
      compiled
          .build(wire::Job::QUICK, variantOf(0, "vectorize_width(16) interleave_count(2) unroll_count(3)"))
          .trial()
          .effects(0);
  EXPECT_EQ(std::tuple(effect.width(), effect.interleave(), effect.unroll()), std::tuple(16U, 2U, 3U));

  const Compiled clamped("void f(int *a, int n) { for (int i = 4; i < n; i++) a[i] += a[i - 4]; }");
  const v1::Trial trial = clamped.build(wire::Job::QUICK, variantOf(0, "vectorize_width(16)")).trial();
  EXPECT_EQ(trial.outcome(), v1::Trial::NOT_APPLIED);
  EXPECT_EQ(trial.detail(), "vectorised at width 4");
}

TEST(Compiler, KeepsAShortConstantLoopThatLlvmWouldUnrollAway) {
  const Compiled compiled(withPragma(sources[2], ""));
  EXPECT_TRUE(compiled.compiler->studies()[2].unrolled_early());
  EXPECT_TRUE(compiled.build(wire::Job::EXACT).trial().effects(2).fully_unrolled());
  EXPECT_EQ(compiled.build(wire::Job::QUICK, variantOf(2, "unroll(disable)")).trial().code_hash(),
            compiled.build(wire::Job::EXACT, variantOf(2, "unroll(disable)")).trial().code_hash());
  EXPECT_NE(compiled.build(wire::Job::QUICK, variantOf(2, "unroll(disable)")).trial().code_hash(),
            compiled.build(wire::Job::EXACT).trial().code_hash());
}

TEST(Compiler, DecidesFromTheIrWhetherAHintReorders) {
  const auto reorders = [](const char *body, const char *hint, const Words &flags = {}) {
    const std::string source =
        std::string("float f(float *x, float *y, int n) { float s = 0; for (int i = 0; i < n; i++) {") +
        body + "} return s; }";
    return !Compiled(source, flags).build(wire::Job::QUICK, variantOf(0, hint)).reordered_loops().empty();
  };
  EXPECT_TRUE(reorders("s += x[i];", "vectorize_width(4)"));
  EXPECT_TRUE(reorders("s += x[i];", "vectorize(assume_safety)"));
  EXPECT_TRUE(reorders("s += 0.1f; y[i] = s;", "vectorize(enable)"));
  EXPECT_TRUE(reorders("*y += x[i];", "vectorize_width(4)"));
  EXPECT_TRUE(reorders("s += x[i];", "vectorize(disable)", {"-O3", "-ffast-math"}));
  EXPECT_TRUE(reorders("y[i] += s; s = x[i] * 3;", "unroll_count(3)", {"-O3", "-ffp-contract=fast"}));
  EXPECT_FALSE(reorders("s += x[i];", "interleave_count(4)"));
  EXPECT_FALSE(reorders("s += x[i];", "unroll_count(3)"));
  EXPECT_FALSE(reorders("y[i] += x[i];", "vectorize_width(4)"));
  EXPECT_FALSE(reorders("y[i] = x[i] - s; s = x[i];", "vectorize_width(4)"));
}

TEST(Compiler, DoesNotFoldAStaticThatTheRestOfTheFileWrites) {
  const std::string loop =
      "static int step = 1;\nvoid f(int *a, int n) { for (int i = 0; i < n; i++) a[i] *= step; }\n";
  EXPECT_THAT(Compiled(loop + "void set(int s) { step = s; }").build(wire::Job::EXACT).mutable_globals(),
              testing::ElementsAre("step"));
  EXPECT_THAT(Compiled(loop).build(wire::Job::EXACT).mutable_globals(), testing::IsEmpty());
}

} // namespace
} // namespace looptune
