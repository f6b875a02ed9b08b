// What each phase of a search costs, on a widening dot product.
#include "daemon/worker/verify/checker.h"
#include "tests/daemon/worker/opened.h"

#include <benchmark/benchmark.h>

namespace looptune {
namespace {

constexpr const char *source = "int f(const signed char *a, const signed char *b, int n) {"
                               "  int dot = 0; for (int i = 0; i < n; i++) dot += a[i] * b[i]; return dot; }";
constexpr const char *hint = "vectorize_width(32) interleave_count(2)";

void repeat(benchmark::State &state, const std::function<void()> &phase) {
  for ([[maybe_unused]] const auto iteration : state)
    phase();
}

void describeModule(benchmark::State &state) {
  const v1::Kernel kernel = kernelOf(source);
  repeat(state, [&] { describe(*Submission::parse(kernel)); });
}

void simplifyAndModel(benchmark::State &state) {
  const auto submission = Submission::parse(kernelOf(source));
  wire::Open request;
  request.set_linkage_name("f");
  repeat(state, [&] { Compiler::create(*submission, request); });
}

void compileVariant(benchmark::State &state, wire::Job::Product product) {
  const Compiled compiled(source);
  repeat(state, [&] { benchmark::DoNotOptimize(compiled.build(product, variantOf(0, hint))); });
}

void linkCopy(benchmark::State &state) {
  Opened opened(source);
  repeat(state, [&] { opened.runtime.jit().link(opened.program.baseline, 0); });
}

void makeInputs(benchmark::State &state) {
  const Opened opened(source);
  wire::Prepare request;
  request.set_seconds(1);
  repeat(state, [&] { Workload(opened.runtime).prepare(request, nullptr); });
}

void checkFinalist(benchmark::State &state) {
  const Opened opened(source);
  wire::Check request;
  request.set_seconds(1);
  (*request.add_variants()->mutable_steps())[0] = 64;
  repeat(state,
         [&] { checkVariants(opened.runtime, *opened.workload, request, {opened.runtime.baseline()}); });
}

// NOLINTBEGIN(bugprone-throwing-static-initialization)
BENCHMARK(describeModule)->Unit(benchmark::kMillisecond);
BENCHMARK(simplifyAndModel)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compileVariant, quick, wire::Job::QUICK)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(compileVariant, exact, wire::Job::EXACT)->Unit(benchmark::kMillisecond);
BENCHMARK(linkCopy)->Unit(benchmark::kMillisecond)->Iterations(500);
BENCHMARK(makeInputs)->Unit(benchmark::kMillisecond);
BENCHMARK(checkFinalist)->Unit(benchmark::kMillisecond);
// NOLINTEND(bugprone-throwing-static-initialization)

} // namespace
} // namespace looptune
