#include "client/toolchain/compiler_command.h"
#include "client/toolchain/hand_over.h"
#include "client/toolchain/splice.h"
#include "client/toolchain/symbols.h"
#include "passes/formats/listing.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::HasSubstr;

/// C leaves the order of operands open. GCC makes the call first and clang does not, so `BY` is 'g' or 'c'.
constexpr const char *prelude = R"(#include <stdio.h>
#define BY ({ int turn = 0; turn + next(&turn) ? 'g' : 'c'; })
int next(int *turn);
)";
constexpr const char *helpers = "int next(int *turn) { return (*turn)++; }\n";
constexpr const char *plainLoop = "void hot(float *a, int n) { for (int i = 0; i < n; i++) a[i] += 1; }\n";

class Splicing : public testing::Test {
protected:
  void write(const std::string &source) { writeFile(own().file, prelude + source); }

  [[nodiscard]] Compilation own() const { return {file("hot.c"), folder_.path(), compiler, flags}; }
  [[nodiscard]] fs::path file(const char *name) const { return folder_.path() / name; }

  std::string run(const Words &command) {
    const Process::Result result = runProcess({command, folder_.path()});
    EXPECT_EQ(result.status, 0) << result.errors;
    return result.output;
  }

  /// Writes the source, and a lock that hands over each loop of a function with `word` in its name.
  void tune(const std::string &source, const std::string &word = "hot") {
    write(source);
    const std::string identity = identifyCompiler(compiler);
    const HandOver handOver = translate(own(), identity);
    ASSERT_EQ(handOver.obstacle, "");
    Words more = pluginFlags({"lock=none", "instead-of=" + identity, "list=loops", "only-list"}, false);
    more.insert(more.end(), {"-gline-tables-only", "-c", "-o", "/dev/null"});
    run(handOver.compilation.command(more, own().file));
    Lock lock;
    for (const ListedLoop &loop : decodeListing(readFile(file("loops"))).loops)
      if (loop.identity.function.find(word) != std::string::npos)
        lock.push_back({.loop = loop.identity,
                        .target = loop.target,
                        .llvm = loop.llvm,
                        .handedOver = {"hot.c"},
                        .place = "hot.c:1:1"});
    writeFile(file(lockName), formatLock(lock));
  }

  /// Returns why nothing is handed over, or an empty string.
  std::string splice(const Words &pathFlags = {}) try {
    std::string notes;
    return makeSpliced(
               {own(), identifyCompiler(compiler), "hot.c", pathFlags, {"lock=" + file(lockName).string()}},
               file("hot.o"), notes)
               ? ""
               : "no entry applies";
  } catch (const HandOverRefused &refusal) {
    return refusal.what();
  }

  std::string output() {
    if (std::string refusal = splice(); !refusal.empty())
      return refusal;
    writeFile(file("helpers.c"), helpers);
    run({compiler, "helpers.c", "hot.o", "-lm", "-o", "app"});
    return run({file("app")});
  }

  std::string compiler = "gcc";
  Words flags{"-O2"};

private:
  ScratchFolder folder_;
};

TEST_F(Splicing, OnlyTheTunedFunctionComesFromClangAndItSharesTheStatics) {
  tune(R"(static int calls; static __thread int total; static const int table[] = {1, 2, 3};
static int before(void) { return BY; }
static int inLoop(int at) { total += table[at]; return BY; }
static const int *hot(int n, int (**address)(void)) {
  printf("%c", before());
  for (int i = 0; i < n; i++) printf("%c", inLoop(i));
  calls++;
  *address = before;
  return table;
}
int main(int count, char **words) {
  int (*address)(void);
  calls = 10;
  const int same = hot(count + 2, &address) == table && address == before;
  printf(" %c %d %d %d", BY, calls, total, same);
})");
  EXPECT_EQ(output(), "gccc g 11 6 1");
  for (const Symbol &symbol : symbolsOf(file("hot.o")))
    EXPECT_TRUE(!symbol.isGlobal() || !symbol.isDefined() || symbol.name == "main") << symbol.name;
}

TEST_F(Splicing, TemplatesMembersAndLambdasAreTakenThroughAFunctionWithAPlainName) {
  compiler = "g++";
  flags = {"-O2", "-fPIC"};
  tune(R"(#include <algorithm>
#include <functional>
#include <iostream>
#include <map>
#include <stdexcept>
#include <vector>
namespace { int scale = 2, calls; }
template <typename T> struct Grid {
  std::vector<T> cells{1, 2, 3};
  int hot(int n) { for (T &each : cells) each *= scale; if (n > 1) throw std::range_error("far"); return BY; }
};
static int hotter(std::vector<float> &all) {
  const auto step = [&] { for (float &each : all) each += scale; };
  struct Local { explicit Local(int n) { for (int i = 0; i < n; i++) calls++; } } local(scale);
  step();
  std::sort(all.begin(), all.end());
  return BY;
}
int main(int count, char **) {
  Grid<float> grid;
  scale += count;
  const int one = grid.hot(count), other = hotter(grid.cells);
  try { grid.hot(2); } catch (const std::range_error &error) { std::cout << error.what(); }
  printf(" %c%c%c %g", one, other, BY, grid.cells[2]);
})");
  EXPECT_EQ(output(), "far ccg 36");
}

TEST_F(Splicing, AnEditToWhatClangWouldCompileEndsTheHandOver) {
  const auto source = [](const std::string &inside, const std::string &outside) {
    return "int hot(int *a, int n) { for (int i = 0; i < n; i++) a[i]++; return " + inside + "; }\n" +
           "int main(void) { printf(\"%c\", " + outside + "); }\n";
  };
  tune(source("0", "'x'"));
  write(source("0", "BY"));
  EXPECT_EQ(output(), "g");
  write(source("BY", "BY"));
  EXPECT_EQ(output(), "no entry applies");
}

TEST_F(Splicing, AnEntryThatIsTiedOnlyToItsLoopHandsNothingOver) {
  tune(plainLoop);
  ASSERT_EQ(splice(), "");
  // The first release gave the loop the identity that it has in a build by clang.
  Words more = pluginFlags({"lock=none", "list=loops", "only-list"}, false);
  more.insert(more.end(), {"-gline-tables-only", "-c", "-o", "/dev/null"});
  run(translate(own(), identifyCompiler(compiler)).compilation.command(more, own().file));
  Lock lock = readLock(file(lockName));
  lock.at(0).loop = decodeListing(readFile(file("loops"))).loops.at(0).identity;
  writeFile(file(lockName), formatLock(lock));
  EXPECT_EQ(splice(), "no entry applies");
}

TEST_F(Splicing, NoTrapOrFlagIsRaisedThatGccWouldNotRaise) {
  flags = {"-O3", "-D_GNU_SOURCE"};
  tune(R"(#include <fenv.h>
int hot(float *restrict out, const float *restrict in, int n) {
  for (int i = 0; i < n; i++) out[i] = in[i] != 0 ? 1 / in[i] : 0;
  return BY;
}
float in[64], out[64];
int main(int count, char **words) {
  printf("%c", hot(out, in, 63 + count));
  printf("%d", fetestexcept(FE_DIVBYZERO));
  feenableexcept(FE_DIVBYZERO);
  printf("%c", hot(out, in, 63 + count));
})");
  EXPECT_EQ(output(), "c0g");
}

TEST_F(Splicing, WhatTheCompilersReadOrPassDifferentlyIsRefused) {
  const std::string loop = "for (int i = 0; i < n; i++) a[i] += ";
  for (const auto &[source, reason] : std::initializer_list<std::pair<std::string, std::string>>{
           {"struct rgb { char c[3]; }; struct s { _Atomic struct rgb a; char b; };" + std::string(plainLoop),
            "different layouts"},
           {"struct s { unsigned long a : 40; };" + std::string(plainLoop), "bit-field of 40 bits"},
           {"#include \"wire.h\"\n" + std::string(plainLoop), "wire.h has a pragma"},
           {"#define STEP (__GNUC__ > 4)\nvoid hot(int *a, int n) { " + loop + "STEP; }", "uses __GNUC__"},
           {"struct s { float f; int : 8; }; void hot(float *a, int n, struct s by) { " + loop + "by.f; }",
            "pass in different ways"},
           {"void hot(int *a, int n) { static int calls; calls++; " + loop + "calls; }", "cannot share"},
           {"int two(int, int); void hot(int *a, int n) { " + loop + "two(next(a), 1 + next(a)); }",
            "another order"},
           {"#include <math.h>\nvoid hot(double *a, int n) { " + loop + "trunc(a[i]); }", "needs trunc"}}) {
    writeFile(file("wire.h"), "#pragma scalar_storage_order big-endian\n");
    tune(source);
    EXPECT_THAT(splice(), HasSubstr(reason));
  }
}

TEST_F(Splicing, OnlyFlagsThatAreKnownToBeSafePass) {
  const auto obstacleWith = [&](const char *more) {
    flags = splitCommand(more);
    return translate(own(), identifyCompiler(compiler)).obstacle;
  };
  EXPECT_EQ(obstacleWith("-O2 -g -Wall -pipe -fPIC -march=x86-64-v2 -Wp,-U_FORTIFY_SOURCE,-DA -fno-tree-pre"),
            "");
  for (const char *flag :
       {"-funsigned-bitfields", "-fpcc-struct-return", "-mlong-double-64", "-frounding-math", "-ffloat-store",
        "-mno-sse", "-specs=mine", "-Wp,-DA,-fpack-struct"})
    EXPECT_THAT(obstacleWith(flag), HasSubstr(flag));
}

TEST_F(Splicing, TheObjectIsReproducibleAndTheAtomicsHeaderIsClangs) {
  flags = {"-O2", "-g", "-grecord-gcc-switches"};
  tune("#include <stdatomic.h>\natomic_int done;\n"
       "void hot(int *a, int n) { for (int i = 0; i < n; i++) a[i]++; atomic_fetch_add(&done, 1); }\n");
  const Words rename{"-ffile-prefix-map=" + own().directory.string() + "=/elsewhere"};
  ASSERT_EQ(splice(rename), "");
  const std::string first = readFile(file("hot.o"));
  ASSERT_EQ(splice(rename), "");
  EXPECT_TRUE(first == readFile(file("hot.o")));
  EXPECT_EQ(first.find(own().directory), std::string::npos);
}

} // namespace
} // namespace looptune
