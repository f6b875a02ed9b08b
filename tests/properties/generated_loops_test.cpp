// Properties of generated loops, through the real worker. RC_PARAMS="seed=N max_success=M" runs more of them.
#include "daemon/search/subject.h"
#include "daemon/service/worker_runner.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "proto/installation.h"
#include "tests/support/kernels.h"
#include "tests/support/settings_generator.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace looptune {
namespace {

/// Loops share a file, and so the start of a compiler and a worker.
constexpr int loopsPerCase = 2;

std::string oneOf(const std::vector<std::string> &choices) {
  return *rc::gen::elementOf(choices);
}

std::string anyExpression(int depth, bool real) {
  if (depth == 0)
    return oneOf({"b[i]", "b[i]", "c[i]", "b[i + 1]", "c[2 * i]", "b[n - i]", "c[index[i]]", "a[i]", "last",
                  "(T)i", "(T)3"});
  const std::string form = real ? oneOf({"(X + Y)", "(X - Y)", "(X * Y)", "(X / (Y + 3))", "(X < Y ? X : Y)",
                                         "(X > 0 ? Y : 0)", "(X * Y + c[i])"})
                                : oneOf({"(0u + X + Y)", "(0u + X - Y)", "(1u * X * Y)", "(X ^ Y)", "(X & Y)",
                                         "(X >> 3)", "(X / 7)", "(X < Y ? X : Y)", "(X == Y)"});
  return absl::StrReplaceAll(form, {{"X", anyExpression(depth - 1, real)},
                                    {"Y", anyExpression(*rc::gen::element(0, depth - 1), real)}});
}

std::string anyStatement(bool real) {
  const std::string form =
      oneOf({"a[i] = E;", "a[i] = E;", "a[2 * i] = E;", "a[i + 4] = E;", "a[n - i] = E;", "sum += E;",
             "sum += E;", "sum -= E;", "sum += 3; a[i] = sum;", "if (E > sum) sum = b[i];", "last = E;",
             "*a += E;", "if (E > c[i]) a[i] = b[i];", "if (b[i] > 0) sum += E;", "if (E > 100) found = i;"});
  return absl::StrReplaceAll(form, {{"E", anyExpression(*rc::gen::element(0, 1, 2), real)}});
}

std::string anyType() {
  return oneOf({"float", "float", "double", "unsigned char", "signed char", "short", "unsigned short",
                "unsigned", "unsigned long"});
}

bool isReal(const std::string &type) {
  return type == "float" || type == "double";
}

std::string functionOf(int number, const std::string &type, const std::string &body) {
  return absl::StrCat("#define T ", type, "\nT f", number, "(T *", oneOf({"", "restrict "}),
                      "a, const T *b, const T *c, const unsigned char *index, int k, int n) {\n  T sum = 0, "
                      "last = 0;\n  int found = 0;\n  ",
                      oneOf({"for (int i = 0; i < n; i++)", "for (long i = 1; i <= n; i++)",
                             "for (int i = n - 1; i >= 0; i--)", "for (int i = 0; i < 40; i++)"}),
                      " {\n    ", body,
                      "\n  }\n  a[-1] = last;\n  a[-2] = found;\n  return sum;\n}\n#undef T\n");
}

/// Opens each function in a real worker, with ivdep allowed.
void forEachSubject(const std::string &source, const std::function<void(const Subject &)> &visit) {
  RC_LOG() << source;
  const v1::Kernel kernel = kernelOf(source, {"-w"});
  WorkerRunner runner({siblingExecutable("looptune-worker")}, kernel, [] { return false; });
  v1::TuneRequest request;
  request.mutable_allow()->set_ivdep(true);
  request.add_tries();
  v1::Workload &workload = *request.add_workloads();
  for (const auto &[name, value] :
       {std::pair("n", *rc::gen::element(40, 77, 300)), std::pair("k", *rc::gen::element(1, 2, 9, 33))}) {
    v1::Argument &argument = *workload.add_arguments();
    argument.set_name(name);
    argument.set_constant(std::to_string(value));
  }
  const Goals goals(request);
  const Deadline deadline(1000);
  const wire::Description description = runner.describe();
  RC_ASSERT(description.functions_size() == loopsPerCase);
  for (const wire::Function &function : description.functions()) {
    Subject subject(runner, function, goals, deadline);
    subject.prepare(10);
    visit(subject);
  }
}

void checkExactHints(const Subject &subject) {
  std::vector<wire::Job> jobs;
  for (int count = 0; count < 2; ++count) {
    Settings settings = *anySettings();
    // The largest bodies only take long to compile.
    settings.interleave =
        settings.width > 8 ? std::min(settings.interleave, 1U) : std::min(settings.interleave, 4U);
    jobs.push_back(jobOf(variantOf(0, toClauses(settings)), wire::Job::EXACT));
  }
  wire::Check check;
  check.set_seconds(100);
  const std::vector<wire::Built> builds = subject.build(jobs, 100);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const v1::Variant &variant = jobs[index].variant();
    if (builds[index].trial().outcome() != v1::Trial::MEASURED ||
        anyOf(subject.classesOf(variant, builds[index])))
      continue;
    RC_LOG() << subject.function.name() << ": " << summarize(decode(variant.hints(0).hint())) << "\n";
    *check.add_subjects() = subject.toCheck(variant, builds[index]);
  }
  RC_CLASSIFY(!check.subjects().empty(), "checked");
  const wire::Checks checks = check.subjects().empty() ? wire::Checks() : subject.runner.check(check);
  for (const wire::Checked &checked : checks.results())
    RC_ASSERT(checked.detail() == std::string());
}

RC_GTEST_PROP(GeneratedLoops, AnExactHintNeverChangesAResult, ()) {
  std::string source;
  for (int number = 0; number < loopsPerCase; ++number) {
    const std::string type = anyType();
    std::string body;
    for (int count = *rc::gen::element(1, 1, 2, 3); count > 0; --count)
      body += anyStatement(isReal(type));
    source += functionOf(number, type, body);
  }
  forEachSubject(source, checkExactHints);
}

RC_GTEST_PROP(GeneratedLoops, APlantedDependenceNeverGetsIvdep, ()) {
  std::string source;
  for (int number = 0; number < loopsPerCase; ++number) {
    const std::string type = anyType();
    const std::string planted =
        oneOf({"a[i + D] = a[i] + E;", "a[i] = a[i + D] + E;", "a[i] += a[i + D] == 77;",
               "if (b[i] == 77) a[i + D] = a[i];", "a[i + k] = a[i] + E;", "T *p = a + k; p[i] = a[i] * 2;",
               "a[index[i]] += E;", "a[2 * i] = a[i] + E;", "a[i] = a[D] + b[i];", "a[i / 2] += E;",
               "a[i] = b[i]; a[i + D] += E;", "a[i & 15] = E;"});
    source += functionOf(number, type,
                         absl::StrReplaceAll(planted, {{"D", oneOf({"1", "2", "7", "32"})},
                                                       {"E", anyExpression(1, isReal(type))}}));
  }
  forEachSubject(source, [](const Subject &subject) {
    RC_LOG() << subject.function.name() << "\n";
    RC_ASSERT(subject.refusalOf(variantOf(0, "vectorize(assume_safety)")).starts_with("ivdep is refused"));
  });
}

} // namespace
} // namespace looptune
