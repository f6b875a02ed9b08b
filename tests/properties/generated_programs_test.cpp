// Each generated loop is in a static inline function with several callers, some with constant arguments, and
// has a random hint of class exact. Through the lock, through `looptune apply`, and with the pragma that
// `tune --apply` would accept, no bit may differ from the plain build. LOOPTUNE_BATCHES=FIRST,COUNT runs
// other batches.
#include "client/program/build/builder.h"
#include "client/program/validate/candidates.h"
#include "client/toolchain/driver.h"
#include "daemon/service/worker_runner.h"
#include "daemon/session/context.h"
#include "passes/hint/spelling.h"
#include "support/files.h"
#include "support/installation.h"
#include "tests/support/kernels.h"
#include "tests/support/loop_generator.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <gtest/gtest.h>

namespace looptune {
namespace {

namespace fs = std::filesystem;

constexpr int programsPerBatch = 20;
/// Opening each caller in a worker costs more than all the builds.
constexpr int pragmasPerBatch = 3;

constexpr const char *prelude = R"(
#include <math.h>
void show(int program, const void *values, int count, int size, int real);
#define SHOW(p, x, count) show(p, x, count, sizeof *(x), (__typeof__(*(x)))0.5 != 0)
#define ROW(s, x) s(x), s(x + 7), s(x + 3), s(x + 11), s(x + 19), s(x + 2), s(x + 23), s(x + 5)
#define TABLE(s) {ROW(s, 1), ROW(s, 14), ROW(s, 9), ROW(s, 30), ROW(s, 4), ROW(s, 21), ROW(s, 8), ROW(s, 17), \
                  ROW(s, 27), ROW(s, 6), ROW(s, 12), ROW(s, 33)}
#define SAME(x) (x)
#define ONE(x) ((x) * 0.37)
#define TWO(x) ((x) * 1.13 + 0.1)
static const unsigned char picks[96] = TABLE(SAME);
extern volatile int size;
extern volatile float knob;
)";

constexpr const char *callers = R"(
static const TYPE one@[96] = TABLE(ONE), two@[96] = TABLE(TWO);
TYPE open@(TYPE *a, const TYPE *b, const TYPE *c, const unsigned char *index, TYPE gain, int n) {
  return loop@(a, b, c, index, gain, 1, n);
}
__attribute__((noinline)) void constant@(float x) {
  TYPE a[96] = {0}, sum = loop@(a + 2, one@, two@, picks, 1.7, 1, COUNT);
  AFTER
  SHOW(@, &sum, 1);
  KEEP
}
__attribute__((noinline)) void mixed@(TYPE *a, const TYPE *b, TYPE gain, int n) {
  TYPE sum = loop@(a + 2, MIXED);
  SHOW(@, &sum, 1);
}
)";

constexpr const char *driver = R"(
static const TYPE one@[96] = TABLE(ONE), two@[96] = TABLE(TWO);
TYPE open@(TYPE *, const TYPE *, const TYPE *, const unsigned char *, TYPE, int);
void constant@(float), mixed@(TYPE *, const TYPE *, TYPE, int);
__attribute__((constructor(1@))) void run@(void) {
  TYPE a[96], b[96], c[96], sums[2];
  for (int i = 0; i < 96; i++) a[i] = knob * i, b[i] = knob * (i * 7 % 31), c[i] = knob * (i * 5 % 23);
  sums[0] = open@(a + 2, b, c, picks, knob, size);
  sums[1] = open@(a + 2, ELSEWHERE);
  SHOW(@, sums, 2);
  SHOW(@, a, 96);
  constant@(knob);
  mixed@(a, b, knob, size);
  SHOW(@, a, 96);
}
)";

/// Any NaN equals any NaN.
constexpr const char *support = R"(
#include <stdio.h>
volatile int size = 37;
volatile float knob = 1.3f;
void show(int program, const void *values, int count, int bytes, int real) {
  printf("%d:", program);
  for (const unsigned char *at = values; count-- > 0; at += bytes, putchar(' '))
    if (!real || (bytes == 4 ? *(float *)at == *(float *)at : *(double *)at == *(double *)at))
      for (int byte = 0; byte < bytes; byte++) printf("%02x", at[byte]);
  putchar('\n');
}
int main(void) {}
)";

struct Program {
  std::string number;
  std::string code;
  std::string driver;
  Settings hint;
};

Program anyProgram(int index) {
  const std::string type = anyType();
  const std::string number = std::to_string(100 + index);
  std::string body = anyBody(type);
  if (isReal(type) && *rc::gen::element(true, false, false, false))
    body += oneOf({"a[i] += expf(b[i] / 16);", "a[i] = sinf(c[i]);", "a[i] = pow(b[i], gain);"});
  const std::vector<std::pair<std::string, std::string>> holes{
      {"TYPE", type},
      {"COUNT", oneOf({"2", "5", "8", "16", "33", "40"})},
      {"AFTER", oneOf({"SHOW(@, a, 8);", "SHOW(@, a, 8);",
                       "float scaled[] = {a[3] * 0.1f + x, a[5] * 0.7f - 0.3f, sum * 1.3f + x, sinf(a[4])}; "
                       "SHOW(@, scaled, 4);"})},
      {"KEEP", oneOf({"", "SHOW(@, a, 96);"})},
      {"MIXED", oneOf({"one@, two@, picks, 1.7, 1, n", "b, two@, picks, 1.7, 1, 8",
                       "one@, b, picks, gain, 1, 12", "b, b, picks, gain, 1, 16"})},
      {"ELSEWHERE",
       oneOf({"one@, two@, picks, 1.7, 8", "one@, two@, picks, 2.3, 35", "b, c, picks, knob, 9"})}};
  const auto fill = [&](const std::string &text) {
    return absl::StrReplaceAll(absl::StrReplaceAll(text, holes), {{"@", number}});
  };
  return {number, "static inline " + functionOf("loop" + number, type, body) + fill(callers), fill(driver),
          anyModestSettings()};
}

int indexOf(const std::string &function) {
  return std::stoi(function.substr(std::strlen("loop"))) - 100;
}

Words flagsOf(int batch) {
  Words flags{(batch & 1) == 0 ? "-O2" : "-O3", (batch & 2) == 0 ? "-march=x86-64" : "-march=x86-64-v3", "-w",
              "-fno-math-errno"};
  if ((batch & 4) != 0)
    flags.emplace_back("-fveclib=libmvec");
  if ((batch & 8) != 0)
    flags.insert(flags.end(), {(batch + (batch >> 1) + (batch >> 4)) % 2 == 0 ? "-flto=thin" : "-flto"});
  return flags;
}

class Batch {
public:
  explicit Batch(int number) : flags_(flagsOf(number)) {
    std::string drivers = prelude;
    for (int index = 0; index < programsPerBatch; ++index) {
      const rc::Random seed((static_cast<std::uint64_t>(number) * programsPerBatch) + index);
      programs_.push_back(rc::gen::exec([index] { return anyProgram(index); })(seed).value());
      drivers += programs_.back().driver;
    }
    writeFile(folder_.path() / "driver.c", drivers);
    writeFile(folder_.path() / "support.c", support);
    writeFile(source_, sourceWith({}));
    run({"clang-22", "-c", "support.c"});
    run(withFlags({"clang-22", "-c", "driver.c"}));
  }

  /// The program's output, by line.
  Words build(Words compiler) {
    compiler.insert(compiler.end(),
                    {"loops.c", "driver.o", "support.o", "-fuse-ld=lld", "-lmvec", "-lm", "-o", "app"});
    run(withFlags(std::move(compiler)));
    return absl::StrSplit(run({"./app"}), '\n');
  }

  void writeLock() {
    const Project project{{Unit{Compilation::of(source_, withFlags({"clang-22"}), folder_.path())}}};
    const Builder builder = Builder::start(project, folder_.path(), folder_.path() / "copies");
    Lock lock;
    for (const auto &[mark, loop] : builder.loops())
      lock.push_back(entryFor(loop, toHint(programs_.at(indexOf(loop.name)).hint), folder_.path()));
    ASSERT_EQ(lock.size(), programs_.size());
    writeFile(folder_.path() / lockName, formatLock(lock));
  }

  /// For all but the first few. Returns how many entries became pragmas.
  std::size_t apply() {
    Lock lock = readLock(folder_.path() / lockName);
    std::erase_if(lock, [](const LockEntry &each) { return indexOf(each.loop.function) < pragmasPerBatch; });
    writeFile(folder_.path() / lockName, formatLock(lock));
    Words command{siblingExecutable("looptune"), "apply", "--"};
    run(withFlags(command));
    return lock.size() - readLock(folder_.path() / lockName).size();
  }

  /// Writes those of the first few pragmas that the daemon finds exact in every caller, and returns how many.
  std::size_t writeAcceptedPragmas() {
    std::set<int> accepted;
    for (int index = 0; index < pragmasPerBatch; ++index)
      if (isAccepted(programs_[index]))
        accepted.insert(index);
    writeFile(source_, sourceWith(accepted));
    return accepted.size();
  }

  void expectSame(const Words &plain, const Words &hinted, const char *way) const {
    ASSERT_EQ(plain.size(), hinted.size());
    if (const auto [left, right] = std::ranges::mismatch(plain, hinted); left != plain.end()) {
      const Program &program = programs_.at(std::stoi(*left) - 100);
      ADD_FAILURE() << way << ", " << testing::PrintToString(flags_) << ", " << toClauses(program.hint)
                    << ":\n"
                    << program.code << program.driver << *left << "\n"
                    << *right;
    }
  }

private:
  [[nodiscard]] Words withFlags(Words words) const {
    words.insert(words.end(), flags_.begin(), flags_.end());
    return words;
  }

  std::string run(const Words &command) {
    const Process::Result result = runProcess({command, folder_.path()});
    EXPECT_EQ(result.status, 0) << testing::PrintToString(command) << result.errors;
    return result.output;
  }

  [[nodiscard]] std::string sourceWith(const std::set<int> &pragmas) const {
    std::string source = prelude;
    for (int index = 0; index < programsPerBatch; ++index) {
      const std::string clauses = pragmas.contains(index) ? toClauses(programs_[index].hint) : "";
      source += absl::StrReplaceAll(
          programs_[index].code,
          {{"  for (", (clauses.empty() ? "" : "#pragma clang loop " + clauses) + "\n  for ("}});
    }
    return source;
  }

  [[nodiscard]] bool isAccepted(const Program &program) const {
    writeFile(folder_.path() / "one.c", prelude + program.code);
    const v1::Kernel kernel =
        CompiledFile::make(Compilation::find(folder_.path() / "one.c", {.flags = flags_})).kernel;
    WorkerRunner runner({siblingExecutable("looptune-worker")}, kernel, [] { return false; });
    wire::Function function = runner.describe().functions(0);
    const Goals goals((v1::TuneRequest()));
    const Deadline deadline(100);
    wire::Job job = jobOf(variantOf(0, toClauses(program.hint)), wire::Job::EXACT);
    job.set_lenient(true);
    return std::ranges::all_of(Words{"constant", "mixed", "open", "loop"}, [&](const std::string &name) {
      function.set_linkage_name(name + program.number);
      const TuningContext context = TuningContext::open(runner, function, goals, deadline, false);
      const wire::Built built = context.build({job}, deadline.left()).at(0);
      return built.trial().outcome() == v1::Trial::MEASURED && built.reordered_loops().empty();
    });
  }

  ScratchFolder folder_;
  fs::path source_ = folder_.path() / "loops.c";
  Words flags_;
  std::vector<Program> programs_;
};

class GeneratedPrograms : public testing::TestWithParam<int> {};

TEST_P(GeneratedPrograms, AnExactHintChangesNoBitInAnyCaller) {
  Batch batch(GetParam());
  const Words plain = batch.build({"clang-22"});
  ASSERT_GT(plain.size(), 4 * programsPerBatch);
  batch.writeLock();
  batch.expectSame(plain, batch.build({siblingExecutable("looptune"), "cc", "clang-22"}), "through the lock");
  RecordProperty("accepted", static_cast<int>(batch.writeAcceptedPragmas()));
  RecordProperty("applied", static_cast<int>(batch.apply()));
  batch.expectSame(plain, batch.build({"clang-22"}), "through pragmas");
}

auto batches() {
  const char *asked = std::getenv("LOOPTUNE_BATCHES");
  const std::pair<std::string, std::string> range = absl::StrSplit(asked ? asked : "0,16", ',');
  return testing::Range(std::stoi(range.first), std::stoi(range.first) + std::stoi(range.second));
}

INSTANTIATE_TEST_SUITE_P(Seeded, GeneratedPrograms, batches(), testing::PrintToStringParamName());

} // namespace
} // namespace looptune
