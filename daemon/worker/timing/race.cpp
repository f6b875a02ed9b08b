#include "daemon/worker/timing/race.h"

#include "support/deadline.h"
#include "support/target/target.h"

#include <benchmark/benchmark.h>

#include <numeric>
#include <random>
#include <sched.h>

namespace looptune {
namespace {

/// Short samples keep the variants of a round close in time, so the machine's drift affects them alike.
constexpr double screeningSample = 10e-6;
constexpr double decidingSample = 25e-6;
/// A call that is longer than this is timed at one code address per round, and needs no warm-up.
constexpr double longCall = 200e-6;
/// Other load on a physical core can change which variant is faster, for seconds at a time. So a deciding
/// race is split into blocks, which alternate between cores.
constexpr unsigned decidingBlocks = 4;

class Collector : public benchmark::BenchmarkReporter {
public:
  bool ReportContext(const Context & /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run> &runs) override {
    seconds.push_back(runs.front().real_accumulated_time / static_cast<double>(runs.front().iterations));
  }

  std::vector<double> seconds;
};

/// Pins the process to its current core, which the scheduler chose as an idle one if it could, or, in odd
/// blocks, to the next allowed core.
class Pinned {
public:
  static constexpr unsigned cores = 2;

  Pinned() {
    sched_getaffinity(0, sizeof before_, &before_);
    cores_.fill(sched_getcpu());
    for (int step = CPU_SETSIZE - 1; step > 0; --step)
      if (const int core = (cores_[0] + step) % CPU_SETSIZE; CPU_ISSET(core, &before_))
        cores_[1] = core;
    moveFor(0);
  }
  Pinned(const Pinned &) = delete;
  Pinned &operator=(const Pinned &) = delete;
  ~Pinned() { sched_setaffinity(0, sizeof before_, &before_); }

  void moveFor(unsigned block) const {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(cores_.at(block % cores_.size()), &one);
    sched_setaffinity(0, sizeof one, &one);
  }

private:
  cpu_set_t before_{};
  std::array<int, cores> cores_{};
};

/// Detects SMT contention by timing about two microseconds of no-ops. Only the core's issue width limits
/// them, and a busy sibling thread takes half of that.
struct Probe {
  static double run() {
    const Stopwatch watch;
    host::runNoOps();
    const double seconds = std::max(watch.seconds(), 1e-9);
    quickest = std::min(quickest, seconds);
    return seconds;
  }

  /// Of all races so far, since a short one may never find the core unshared.
  static inline double quickest = 1;
};

/// Returns enough calls to fill a sample, or fewer if restoring the inputs takes far longer than the calls.
std::uint64_t callsPerSample(const Runtime &runtime, PreparedWorkload &workload, const wire::Race &request) {
  constexpr double mostOverhead = 8;
  const double length = request.deciding() ? decidingSample : screeningSample;
  const auto calls = static_cast<std::uint64_t>(length / workload.secondsPerCall()) + 1;
  double elapsed = std::numeric_limits<double>::max();
  runCatchingFaults(10 * workload.callLimit(), [&] {
    for (int attempt = 0; attempt < 2 && elapsed > mostOverhead * length; ++attempt) {
      const Stopwatch watch;
      std::ignore =
          workload.time(runtime.baseline(), calls, request.rotating() ? std::nullopt : std::optional(0U));
      elapsed = std::min(elapsed, watch.seconds());
    }
  });
  return std::min(
      calls, static_cast<std::uint64_t>(static_cast<double>(calls) * mostOverhead * length / elapsed) + 1);
}

} // namespace

void prepareRaces() {
  benchmark::CPUInfo::Get();
  benchmark::SystemInfo::Get();
}

wire::Times runRace(const Runtime &runtime, PreparedWorkload &workload, const wire::Race &request,
                    const std::vector<Copies> &variants) {
  static std::mt19937 random(std::mt19937::default_seed); // NOLINT(bugprone-random-generator-seed)
  const Pinned pinned;
  const unsigned placements = workload.getReady(request.rotating());
  const bool isLong = workload.secondsPerCall() > longCall;
  const std::uint64_t calls = isLong || request.cold() ? 1 : callsPerSample(runtime, workload, request);
  const unsigned copiesPerRound = isLong || request.cold() ? 1 : Jit::codeOffsets;

  wire::Times times;
  times.set_calls_per_sample(calls * copiesPerRound);
  times.set_data_placements(request.rotating() ? 1 : placements);
  const unsigned perBlock =
      request.deciding() ? (request.rounds() + decidingBlocks - 1) / decidingBlocks : request.rounds();
  times.set_rounds_per_block(perBlock);
  times.set_cores(Pinned::cores);
  for (std::size_t arm = 0; arm < variants.size(); ++arm)
    times.add_arms();
  times.mutable_probe_seconds()->Resize(request.probing() ? static_cast<int>(request.rounds()) : 0, 0);

  const auto sample = [&](int arm, unsigned round, unsigned step) {
    // Each data placement meets each group of copies.
    const unsigned turn = isLong ? round + (round / placements) : round / placements;
    void *code = variants[arm][((turn * copiesPerRound) + step) % variants[arm].size()];
    const auto run = [&](std::uint64_t count) {
      return workload.time(code, count,
                           request.rotating() ? std::nullopt : std::optional(round % placements));
    };
    double seconds = 0;
    if (times.arms(arm).has_fault())
      return seconds;
    const auto fault = runCatchingFaults(10 * workload.callLimit(), [&] {
      if (!isLong)
        run((calls / 8) + 1);
      seconds = request.cold() ? workload.timeCold(code, round % placements) : run(calls);
    });
    if (fault)
      *times.mutable_arms(arm)->mutable_fault() = runtime.explain(*fault).error();
    return seconds;
  };

  // Google Benchmark's own interleaving is one shuffle of everything, which would not pair the samples.
  std::vector<int> order(variants.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<int> schedule;
  for (unsigned round = 0; round < request.rounds(); ++round) {
    std::ranges::shuffle(order, random);
    for (const int arm : order) {
      schedule.push_back(arm);
      const bool opensBlock = round > 0 && round % perBlock == 0 && arm == order.front();
      const auto body = [&, arm, round, opensBlock](benchmark::State &state) {
        if (opensBlock)
          pinned.moveFor(round / perBlock);
        Probe::run();
        unsigned step = 0;
        for ([[maybe_unused]] const auto iteration : state) {
          state.SetIterationTime(sample(arm, round, step++));
          if (request.probing())
            (*times.mutable_probe_seconds())[static_cast<int>(round)] +=
                Probe::run() / static_cast<double>(variants.size() * copiesPerRound);
        }
      };
      benchmark::RegisterBenchmark("sample", body)->Iterations(copiesPerRound)->UseManualTime();
    }
  }
  Collector collector;
  const Stopwatch watch;
  benchmark::RunSpecifiedBenchmarks(&collector, ".");
  benchmark::ClearRegisteredBenchmarks();
  times.set_quickest_probe_seconds(Probe::quickest);
  times.set_seconds_per_round(watch.seconds() / static_cast<double>(schedule.size()));

  for (std::size_t at = 0; at < schedule.size(); ++at)
    if (wire::Times::Arm &arm = *times.mutable_arms(schedule[at]); !arm.has_fault())
      arm.add_nanoseconds_per_call(std::max(collector.seconds.at(at) * 1e9, 1.0) /
                                   static_cast<double>(calls));
  return times;
}

} // namespace looptune
