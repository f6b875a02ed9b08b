// Properties of generated loops, through the real worker. RC_PARAMS="seed=N max_success=M" runs more of them.
#include "daemon/service/worker_runner.h"
#include "daemon/session/context.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "support/installation.h"
#include "tests/support/kernels.h"
#include "tests/support/loop_generator.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

namespace looptune {
namespace {

/// Loops share a file, and so the start of a compiler and a worker.
constexpr int loopsPerCase = 2;

/// Opens each function in a real worker, with ivdep allowed.
void forEachContext(const std::string &source, const std::function<void(const TuningContext &)> &visit) {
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
    TuningContext context = TuningContext::open(runner, function, goals, deadline);
    context.prepare(10);
    visit(context);
  }
}

void checkExactHints(const TuningContext &context) {
  std::vector<wire::Job> jobs;
  for (int count = 0; count < 2; ++count)
    jobs.push_back(jobOf(variantOf(0, toClauses(anyModestSettings())), wire::Job::EXACT));
  wire::Check check;
  check.set_seconds(100);
  const std::vector<wire::Built> builds = context.build(jobs, 100);
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    const v1::Variant &variant = jobs[index].variant();
    if (builds[index].trial().outcome() != v1::Trial::MEASURED ||
        anyOf(context.classesOf(variant, builds[index])))
      continue;
    RC_LOG() << context.function.name() << ": " << summarize(decode(variant.hints(0).hint())) << "\n";
    *check.add_variants() = context.toCheck(variant, builds[index]);
  }
  RC_CLASSIFY(!check.variants().empty(), "checked");
  const wire::Checks checks = check.variants().empty() ? wire::Checks() : context.runner.check(check);
  for (const wire::Checked &checked : checks.results())
    RC_ASSERT(checked.detail() == std::string());
}

RC_GTEST_PROP(GeneratedLoops, AnExactHintNeverChangesAResult, ()) {
  std::string source;
  for (int number = 0; number < loopsPerCase; ++number) {
    const std::string type = anyType();
    source += functionOf("f" + std::to_string(number), type, anyBody(type));
  }
  forEachContext(source, checkExactHints);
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
    source += functionOf("f" + std::to_string(number), type,
                         absl::StrReplaceAll(planted, {{"D", oneOf({"1", "2", "7", "32"})},
                                                       {"E", anyExpression(1, isReal(type))}}));
  }
  forEachContext(source, [](const TuningContext &context) {
    RC_LOG() << context.function.name() << "\n";
    RC_ASSERT(context.refusalOf(variantOf(0, "vectorize(assume_safety)")).starts_with("ivdep is refused"));
  });
}

} // namespace
} // namespace looptune
