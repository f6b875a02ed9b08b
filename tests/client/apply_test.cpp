// Applies verdicts that the test makes up, so that nothing here depends on a timing.
#include "client/rewrite/patch.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "support/command_error.h"
#include "support/files.h"

#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

namespace looptune {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr const char *loop = "for (int i = 0; i < n; i++) a[i] *= 3;";
constexpr const char *block = "#if defined(__clang__) /* looptune */\n"
                              "/* 2.00x as tuned; holds from 64 to 4096 iterations. */\n"
                              "#pragma clang loop vectorize_width(4) interleave_count(2)\n"
                              "#endif /* looptune */\n";

/// `text` with LOOP and BLOCK written out.
std::string expand(const std::string &text, const char *newline = "\n") {
  return absl::StrReplaceAll(absl::StrReplaceAll(text, {{"LOOP", loop}, {"BLOCK", block}}),
                             {{"\n", newline}});
}

class Apply : public testing::Test {
protected:
  /// A win for the loop at this place.
  v1::Verdict &win(unsigned line, unsigned column,
                   const char *hint = "vectorize_width(4) interleave_count(2)", const fs::path &in = {}) {
    v1::LoopReport &report =
        *(answer.functions().empty() ? answer.add_functions() : answer.mutable_functions(0))->add_loops();
    v1::Place &place = *report.mutable_loop()->mutable_place();
    place.set_file(in.empty() ? file : in);
    place.set_line(line);
    place.set_column(column);
    v1::Verdict &verdict = *report.mutable_verdict();
    verdict.set_kind(v1::Verdict::FASTER);
    *verdict.mutable_annotation() = annotate(parseHint(hint));
    const Settings settings = parsePragma(hint);
    verdict.mutable_effect()->set_width(settings.width);
    verdict.mutable_effect()->set_interleave(settings.interleave);
    verdict.mutable_effect()->set_jam(settings.jam);
    verdict.mutable_measurement()->mutable_speedup()->set_estimate(2);
    verdict.set_holds_from(64);
    verdict.set_holds_to(4096);
    return verdict;
  }

  [[nodiscard]] CompiledFile compile(const std::string &source) const {
    writeFile(file, source);
    return CompiledFile::make(Compilation::find(file, {.flags = flags}));
  }

  std::string apply(const std::string &source, bool replaceOwn = false) {
    const CompiledFile compiled = compile(source);
    answer.clear_edits();
    EXPECT_TRUE(Patch::plan(compiled, answer, replaceOwn).write(answer));
    return readFile(file);
  }

  void expectRefused(const std::string &source, const char *reason) {
    EXPECT_EQ(apply(source), source);
    EXPECT_EQ(answer.edits(0).state(), v1::SourceEdit::REFUSED);
    EXPECT_THAT(answer.edits(0).reason(), HasSubstr(reason));
  }

  void expectNoWarning() const {
    for (const char *compiler : {"clang-22", "g++"}) {
      Words command{compiler, "-O3", "-Wall", "-Werror", "-c", "-o", "/dev/null", file};
      if (command[0] != "g++")
        command.insert(command.end(), flags.begin(), flags.end());
      EXPECT_EQ(runProcess({command}).errors, "") << readFile(file);
    }
  }

  ScratchFolder folder;
  fs::path file = folder.path() / "caf\u00E9 noir.cpp";
  Words flags{"-O3"};
  v1::Answer answer;
};

TEST_F(Apply, KeepsEveryOtherByte) {
  win(3, 2);
  for (const char *newline : {"\n", "\r\n", "\r"}) {
    const std::string head = "\xEF\xBB\xBF// caf\xE9 \nvoid f(int *a, int n) {\n";
    EXPECT_EQ(apply(expand(head + "\tLOOP\n}", newline)), expand(head + "BLOCK\tLOOP\n}", newline));
  }
}

TEST_F(Apply, ConfirmsAPragmaInABuildBesideTheSources) {
  win(2, 1);
  writeFile(file, expand("void f(int *a, int n) {\nLOOP\n}"));
  fs::create_directory(folder.path() / "build");
  const CompiledFile compiled =
      CompiledFile::make(Compilation::of(file, {"clang-22", "-O3"}, folder.path() / "build"));
  EXPECT_THAT(Patch::plan(compiled, answer, false).diff(), HasSubstr("#pragma clang loop"));
}

TEST_F(Apply, StatesWhereTheWinHoldsAndItsWorstLoss) {
  v1::Verdict &verdict = win(2, 1);
  for (const auto &[trips, speedup] :
       {std::pair(16, 0.4), {64, 2}, {4096, 2}, {5000, 1}, {8000, 1.5}, {9000, 1.5}}) {
    v1::Verdict::SizePoint &point = *verdict.add_by_size();
    point.set_trip_count(trips);
    point.mutable_speedup()->set_estimate(speedup);
    point.mutable_speedup()->set_low(speedup);
  }
  EXPECT_THAT(apply(expand("void f(int *a, int n) {\nLOOP\n}\n")),
              HasSubstr("holds from 64 to 4096 iterations and from 8000 to 9000, but 0.40x at 16. */"));
}

TEST_F(Apply, BreaksALineBeforeALoopInItsMiddle) {
  win(2, 14);
  EXPECT_EQ(apply(expand("void f(int *a, int n) {\n  if (n > 1) LOOP else a[0] = 0;\n}\n")),
            expand("void f(int *a, int n) {\n  if (n > 1)\nBLOCK    LOOP else a[0] = 0;\n}\n"));
  expectNoWarning();
}

TEST_F(Apply, GoesBeforeAttributesAndPastLineJoins) {
  flags.emplace_back("-std=c++20");
  win(2, 27);
  EXPECT_EQ(apply(expand("void f(int *a, int n) {\n[[clang::code_align(16)]] LOOP\n}\n")),
            expand("void f(int *a, int n) {\nBLOCK[[clang::code_align(16)]] LOOP\n}\n"));
  answer.Clear();
  win(2, 3);
  apply(expand("void f(int *a, int n) { \\\n  LOOP\n}\n"));
  EXPECT_EQ(answer.edits(0).state(), v1::SourceEdit::WRITTEN) << answer.edits(0).reason();
}

TEST_F(Apply, KeepsALintersCommentBesideItsLine) {
  win(3, 1);
  EXPECT_EQ(apply(expand("void f(int *a, int n) {\n// NOLINTNEXTLINE(x)\nLOOP\n}\n")),
            expand("void f(int *a, int n) {\nBLOCK// NOLINTNEXTLINE(x)\nLOOP\n}\n"));
}

TEST_F(Apply, LeavesAnOldPragmaToOtherCompilers) {
  win(4, 1);
  EXPECT_EQ(apply(expand("void f(int *a, int n) {\n  #pragma GCC unroll \\\n 4\nLOOP\n}\n")),
            expand("void f(int *a, int n) {\n#if !defined(__clang__) /* looptune: replaced below */\n"
                   "  #pragma GCC unroll \\\n 4\n#endif\nBLOCKLOOP\n}\n"));
}

TEST_F(Apply, ReplacesItsOwnPragmaOnlyWhenTold) {
  const std::string applied = expand("void f(int *a, int n) {\nBLOCKLOOP\n}\n");
  win(6, 1, "vectorize_width(8) interleave_count(2)");
  EXPECT_EQ(apply(applied), applied);
  EXPECT_EQ(answer.edits(0).state(), v1::SourceEdit::UNCHANGED);
  EXPECT_EQ(apply(applied, true), absl::StrReplaceAll(applied, {{"width(4)", "width(8)"}}));
}

TEST_F(Apply, KeepsAJammedNestFreeOfWarnings) {
  flags.insert(flags.end(), {"-mllvm", "-enable-unroll-and-jam"});
  win(2, 3, "unroll_and_jam(4)");
  const std::string edited =
      apply("void f(const float *__restrict m, float *__restrict y, int n) {\n"
            "  for (int r = 0; r < n; r++) {\n    float s = 0;\n"
            "    for (int c = 0; c < n; c++) s += m[r * n + c];\n    y[r] = s;\n  }\n}");
  EXPECT_THAT(edited, HasSubstr("#pragma unroll_and_jam(4)\n")) << answer.edits(0).reason();
  expectNoWarning();
}

TEST_F(Apply, KeepsAPromiseInsideItsComment) {
  win(2, 1).mutable_classes()->set_ivdep(true);
  answer.mutable_functions(0)->mutable_loops(0)->mutable_loop()->mutable_model()->set_ivdep_promise(
      "*/ oops\n/* ?\?/");
  EXPECT_THAT(apply(expand("void f(int *a, int n) {\nLOOP\n}\n")),
              HasSubstr("/* Correct only if * / oops / * ? ?/. */\n"));
  expectNoWarning();
}

TEST_F(Apply, EditsAProjectHeaderButNoTemplateInOne) {
  const fs::path header = folder.path() / "scale.h";
  const std::string user = "#include \"scale.h\"\nvoid g(int *a, int n) { f(a, n); }\n";
  win(2, 1, "vectorize_width(4) interleave_count(2)", header);
  writeFile(header, expand("inline void f(int *a, int n) {\nLOOP\n}\n"));
  EXPECT_EQ(apply(user), user);
  EXPECT_EQ(readFile(header), expand("inline void f(int *a, int n) {\nBLOCKLOOP\n}\n"));
  writeFile(header, expand("template <class T> void f(T *a, int n) {\nLOOP\n}\n"));
  expectRefused(user, "template in a header");
}

TEST_F(Apply, RefusesWhereNoPragmaCanGo) {
  win(3, 1);
  expectRefused(expand("#define ALL LOOP\nvoid f(int *a, int n) {\nALL\n}\n"), "comes from a macro");
  expectRefused(expand("void f(int *a, int n) {\n_Pragma(\"unroll 2\")\nLOOP\n}\n"), "_Pragma");
  expectRefused("void f(int *a, int n) {\nagain:\na[--n] *= 3;\nif (n) goto again;\n}\n", "goto");
}

TEST_F(Apply, RefusesAHintThatTheRealCompilerDoesNotTake) {
  win(2, 1);
  expectRefused("void f(int *a, int n) {\nfor (int i = 1; i < n; i++) a[i] *= a[i - 1];\n}\n",
                "loop not vectorized");
  expectRefused("void f(int *a, int n) {\nfor (int i = 2; i < n; i++) a[i] *= a[i - 2];\n}\n",
                "does not vectorise at width 4");
}

TEST_F(Apply, AppliesAFunctionsHintsTogetherOrNotAtAll) {
  win(2, 1);
  win(3, 1).set_needs_argument("n");
  expectRefused(expand("void f(int *a, int n) {\nLOOP\nLOOP\n}\n"), "together with another loop's hint");
  EXPECT_THAT(answer.edits(1).reason(), HasSubstr("--arg n="));
}

TEST_F(Apply, WritesThroughALinkAndKeepsTheMode) {
  const fs::path real = folder.path() / "real.cpp";
  writeFile(real, "");
  fs::permissions(real, fs::perms(0750));
  fs::create_symlink("real.cpp", file);
  win(2, 1);
  EXPECT_THAT(apply(expand("void f(int *a, int n) {\nLOOP\n}\n")), HasSubstr(block));
  EXPECT_TRUE(fs::is_symlink(file));
  EXPECT_EQ(fs::status(real).permissions(), fs::perms(0750));
  EXPECT_EQ(std::distance(fs::directory_iterator(folder.path()), {}), 2);
}

TEST_F(Apply, RefusesAFileThatChangedMeanwhile) {
  win(2, 1);
  const CompiledFile compiled = compile(expand("void f(int *a, int n) {\nLOOP\n}\n"));
  const Patch patch = Patch::plan(compiled, answer, false);
  writeFile(file, "// the user's new work\n");
  EXPECT_FALSE(patch.write(answer));
  EXPECT_THAT(answer.edits(0).reason(), HasSubstr("changed while it was being tuned"));
  EXPECT_THROW(Patch::plan(compiled, answer, false), CommandError);
  EXPECT_EQ(readFile(file), "// the user's new work\n");
}

} // namespace
} // namespace looptune
