#include "daemon/worker/timing/replay.h"

#include "daemon/worker/execute/outputs.h"
#include "daemon/worker/inputs/numbers.h"
#include "daemon/worker/verify/coverage.h"
#include "passes/extract/replay.h"
#include "passes/formats/recording.h"
#include "support/deadline.h"
#include "support/target/target.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <cmath>
#include <cstring>

namespace looptune {
namespace {

double medianOf(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Averages many readings, since a clock may tick less often than it can be read.
double secondsToReadClock() {
  constexpr int readings = 256;
  std::vector<double> means(9);
  for (double &mean : means)
    for (int reading = 0; reading < readings; ++reading)
      mean += Stopwatch().seconds() / readings;
  return medianOf(means);
}

/// Sets a recorded call's floating-point modes while it exists. A program linked with -ffast-math flushes
/// denormals to zero, and without that the same code may be 50 times slower.
class FloatModes {
public:
  explicit FloatModes(const RecordedCall &call) {
    host::setFloatState(before_ | (call.float_modes() & hostTarget.floatState.modeBits));
  }
  FloatModes(const FloatModes &) = delete;
  FloatModes &operator=(const FloatModes &) = delete;
  ~FloatModes() { host::setFloatState(before_); }

private:
  unsigned before_ = host::floatState() & ~hostTarget.floatState.modeBits;
};

} // namespace

void Replay::prepare(const wire::Prepare &request, const PreparedWorkload * /*like*/) {
  lastPass = nullptr;
  recording_ = request.workload().recording();
  regions_ = mapRecording(recording_);
  results_.resize(recording::mostFrameBytes);
  callLimit_ = request.seconds();
  for (const RecordedCall &call : recording_.calls())
    meanWeight_ += call.weight() / recording_.calls_size();
  trace(request);
  // Each pass starts from what the one before left, so the patches are those of a second pass.
  getReady(false);
  for (const RecordedCall &call : recording_.calls()) {
    patches_.push_back(patchesFor(call));
    restoreMemory(call);
    orThrow([&] { run(runtime_.baseline(), call); });
  }
  calibrate();
}

int Replay::run(void *code, const RecordedCall &call) {
  const FloatModes modes(call);
  return exceptionsOf([&] { enter(code, call); });
}

void Replay::enter(void *code, const RecordedCall &call) {
  reinterpret_cast<Replayer *>(code)(call.nest(), call.frame().data(), call.iterations(), results_.data());
}

void Replay::orThrow(const std::function<void()> &body) const {
  if (const auto fault = runCatchingFaults(callLimit_, body)) {
    const Failure failure = runtime_.explain(*fault);
    throw Failure(failure.code(), absl::StrCat("a recorded call ", failure.what()), failure.error().symbol());
  }
}

void Replay::trace(const wire::Prepare &request) {
  const std::size_t loops = runtime_.program().loops;
  const Tracer tracer(nullptr, runtime_.program(), request);
  Trace before = tracer.result();
  std::vector<double> entries(loops);
  report_.mutable_iterations()->Resize(static_cast<int>(loops), 0);
  const Stopwatch watch;
  for (const RecordedCall &call : recording_.calls()) {
    restoreMemory(call);
    orThrow([&] { run(runtime_.traced(), call); });
    const Trace after = tracer.result();
    const double weight = call.weight() / meanWeight_;
    for (std::size_t id = 0; id < loops; ++id) {
      entries[id] += weight * static_cast<double>(after.loops[id].entries - before.loops[id].entries);
      report_.mutable_iterations()->at(id) +=
          weight * static_cast<double>(after.loops[id].iterations - before.loops[id].iterations);
    }
    before = after;
    double bytes = 0;
    for (const v1::Recording::Span &span : call.memory())
      bytes += static_cast<double>(span.size());
    report_.set_touched_bytes(report_.touched_bytes() + (weight * bytes));
    // A call that was cut short would have gone on through more data.
    if (call.whole_iterations() > call.iterations() && call.iterations() > 0)
      bytes *= static_cast<double>(call.whole_iterations()) / static_cast<double>(call.iterations());
    report_.set_working_set_bytes(report_.working_set_bytes() + (weight * bytes / recording_.calls_size()));
  }
  taken_ = before.taken;
  callLimit_ = 0.05 + (20 * watch.seconds());
  std::ranges::copy(mapPassed(before.passed), std::back_inserter(regions_));
  for (std::size_t id = 0; id < loops; ++id) {
    report_.mutable_report()->add_trip_counts(entries[id] > 0 ? report_.iterations(id) / entries[id] : 0);
    if (before.loops[id].dependenceAt)
      (*report_.mutable_dependences())[id] =
          absl::StrCat("a recorded call stores to one place in one iteration and uses it in another, ",
                       before.loops[id].distance, " apart");
  }
}

double Replay::medianPass() {
  constexpr std::size_t mostPasses = 5;
  constexpr double enoughSeconds = 0.05;
  std::vector<double> passes;
  for (const Stopwatch watch;
       passes.empty() || (passes.size() < mostPasses && watch.seconds() < enoughSeconds);)
    orThrow([&, &pass = passes.emplace_back()] { pass = time(runtime_.baseline(), 1, {}); });
  return medianOf(passes);
}

void Replay::calibrate() {
  v1::WorkloadReport &report = *report_.mutable_report();
  clockSeconds_ = secondsToReadClock();
  secondsPerPass_ = medianPass();
  // In the program, other work may have emptied the caches between calls. Replay cold if that fits better.
  const auto misfit = [&](double pass) {
    return std::abs(std::log(pass * meanWeight_ / recording_.seconds()));
  };
  if (secondsPerPass_ * meanWeight_ < recording_.seconds() / 2) {
    report.set_cold(true);
    const double cold = medianPass();
    report.set_cold(misfit(cold) < misfit(secondsPerPass_));
    secondsPerPass_ = report.cold() ? cold : secondsPerPass_;
  }
  report.set_program_seconds(recording_.seconds());
  report.set_replayed_seconds(secondsPerPass_ * meanWeight_);
}

wire::Prepared Replay::report() {
  report_.set_repeatable(compare(runtime_.baseline(), {}).outcome() == v1::Trial::MEASURED);
  return report_;
}

void Replay::runOnce(void *code) {
  lastPass = nullptr;
  orThrow([&] {
    for (const RecordedCall &call : recording_.calls()) {
      restoreMemory(call);
      run(code, call);
    }
  });
}

unsigned Replay::getReady(bool /*rotating*/) {
  if (lastPass != this)
    runOnce(runtime_.baseline());
  return 1;
}

double Replay::timePasses(void *code, std::uint64_t passes, bool cold) {
  const int count = recording_.calls_size();
  double seconds = 0;
  lastPass = nullptr;
  for (std::uint64_t pass = 0; pass < passes; ++pass)
    for (int next = 0; next < count;) {
      const RecordedCall &first = recording_.calls(next);
      for (const MemoryPatch &patch : patches_[next])
        std::memcpy(patch.address, patch.bytes.data(), patch.bytes.size());
      if (cold)
        flushMemory(first);
      // The clock is read only where something has to happen between two calls.
      int end = next + 1;
      while (!cold && end < count && patches_[end].empty() &&
             recording_.calls(end).weight() == first.weight())
        ++end;
      const FloatModes modes(first);
      const Stopwatch watch;
      for (; next < end; ++next)
        enter(code, recording_.calls(next));
      seconds += (watch.seconds() - clockSeconds_) * first.weight() / meanWeight_;
    }
  lastPass = this;
  return std::max(seconds, 1e-9 * static_cast<double>(passes * count));
}

std::vector<std::span<char>> Replay::outputsOf(const RecordedCall &call) {
  std::vector<std::span<char>> outputs{results_};
  for (const v1::Recording::Span &span : call.memory())
    outputs.push_back(bytesOf(span));
  return outputs;
}

wire::Checks Replay::check(const wire::Check &request, const std::vector<void *> &codes) {
  wire::Checks checks;
  checks.set_complete(true);
  for (int index = 0; index < request.variants_size(); ++index)
    applyTolerance(*checks.add_results() = compare(codes[index], request.variants(index)),
                   request.tolerance());
  reportBranches(runtime_.program().probes, request, std::vector(request.variants_size(), taken_), checks);
  return checks;
}

wire::Checked Replay::compare(void *code, const wire::Check::Variant &variant) {
  const bool reorders = variant.reorders();
  // All memory is zeroed between calls, so that a store outside the recorded lines shows at the end.
  const auto takeOutputs = [&](const RecordedCall &call) {
    std::string bytes;
    for (const std::span<char> output : outputsOf(call)) {
      bytes.append(output.data(), output.size());
      std::ranges::fill(output, 0);
    }
    return bytes;
  };
  lastPass = nullptr;
  std::ranges::fill(results_, 0);
  for (const std::span<char> region : regions_)
    std::ranges::fill(region, 0);

  wire::Checked checked;
  const auto fail = [&](v1::Trial::Outcome outcome, const std::string &problem) {
    checked.set_outcome(outcome);
    checked.set_detail("on a recorded call, " + problem);
    checked.set_input("(a recorded call, which stays with the program)\n");
    return checked;
  };
  Comparator comparator(reorders);
  for (const RecordedCall &call : recording_.calls()) {
    restoreMemory(call);
    int usual = 0;
    int raised = 0;
    orThrow([&] { usual = run(runtime_.baseline(), call); });
    const std::string expected = takeOutputs(call);
    restoreMemory(call);
    if (const auto fault = runCatchingFaults(callLimit_, [&] { raised = run(code, call); }))
      return fail(v1::Trial::CRASHED, absl::StrCat("it ", runtime_.explain(*fault).what()));
    const std::string actual = takeOutputs(call);
    if (const std::string problem = newException(usual, raised);
        !problem.empty() && !variant.may_raise_flags())
      return fail(v1::Trial::REFUSED, problem);
    if (actual == expected)
      continue;
    if (const std::string problem = difference(call, expected, actual, comparator); !problem.empty())
      return fail(reorders ? v1::Trial::OVER_TOLERANCE : v1::Trial::WRONG_RESULT, problem);
    std::ignore = takeOutputs(call);
  }
  for (const std::span<char> region : regions_)
    if (std::string_view(region.data(), region.size()).find_first_not_of('\0') != std::string_view::npos)
      return fail(v1::Trial::WRONG_RESULT, "it writes to memory that the program does not touch");
  checked.set_outcome(v1::Trial::MEASURED);
  checked.set_largest_error(comparator.largestError());
  return checked;
}

std::string Replay::difference(const RecordedCall &call, const std::string &expected,
                               const std::string &actual, Comparator &comparator) {
  // Recorded memory has no types, so a trace must tell which bytes are floating-point values.
  Tracer::Reals reals;
  const Tracer tracer(nullptr, runtime_.program(), {}, nullptr, &reals);
  restoreMemory(call);
  orThrow([&] { run(runtime_.traced(), call); });

  std::size_t base = 0;
  for (const std::span<char> output : outputsOf(call)) {
    const auto elementAt = [&](std::size_t at) -> Comparator::Element {
      const auto after = reals.upper_bound(&output[at]);
      const auto [start, stored] = after == reals.begin() ? Tracer::Reals::value_type() : *std::prev(after);
      const Shape real{.kind = Shape::Kind::Float, .size = stored.size};
      if (!start || start + real.size <= &output[at] || start < output.data() ||
          start + real.size > output.data() + output.size())
        return {.offset = at};
      const std::size_t offset = start - output.data();
      // In memory, an array is what one store writes in one span. The first output holds the call's results.
      return {Comparator::Element::Kind::Real,
              offset,
              real.size,
              base > 0 ? absl::StrCat(stored.store, " ", reinterpret_cast<std::uintptr_t>(output.data()))
                       : absl::StrCat(call.nest(), " ", offset),
              readNumber(&expected[base + offset], real),
              readNumber(&actual[base + offset], real),
              base == 0};
    };
    if (const auto found = comparator.firstDifference({&expected[base], output.size()},
                                                      {&actual[base], output.size()}, elementAt))
      return found->kind == Comparator::Element::Kind::Real
                 ? absl::StrFormat("a result is off by %.2Lg of its value",
                                   std::abs((found->actual - found->expected) / found->expected))
                 : "a result differs";
    base += output.size();
  }
  return "";
}

} // namespace looptune
