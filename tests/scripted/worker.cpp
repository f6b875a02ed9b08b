// A worker that compiles, runs and checks as the real one does, and answers each race from a script:
// vectorising gains up to 4x if the loop is long enough for a step, unroll-and-jam 3x, a guarded value or
// a vectorised outer loop 4x, and nothing else gains. A loop whose count fails its guard runs as by default,
// and so does a nest in another order. On cold memory, each call also waits as long as the default takes.
// No loop comes near the limits of its machine.
#include "daemon/worker/worker.h"

#include "passes/hint/settings.h"
#include "proto/hint_codec.h"

#include <cmath>
#include <map>

namespace looptune {
namespace {

class ScriptedWorker {
public:
  wire::Reply handle(const wire::Request &request) {
    if (request.has_race())
      return race(request.race());
    if (request.has_measure_limits())
      return limits();
    wire::Reply reply = worker_.handle(request);
    if (reply.has_study())
      trials_ = {{0, reply.study().baseline().trial()}};
    for (int index = 0; const wire::Built &built : reply.builds().builds()) {
      const wire::Job &job = request.build().jobs(index++);
      trials_[built.number()] = job.product() == wire::Job::FAILING ? trials_.at(0) : built.trial();
      if (job.product() != wire::Job::FAILING)
        *trials_[built.number()].mutable_variant() = job.variant();
    }
    if (reply.has_prepared()) {
      v1::WorkloadReport &report = *reply.mutable_prepared()->mutable_report();
      if (report.program_seconds() > 0)
        report.set_replayed_seconds(report.program_seconds());
      workloads_[request.prepare().number()] = reply.prepared();
    }
    return reply;
  }

private:
  static wire::Reply limits() {
    constexpr double outOfReach = 1e6;
    wire::Reply reply;
    wire::Work &work = *reply.mutable_limits()->mutable_work();
    work.set_float_operations(outOfReach);
    work.set_double_operations(outOfReach);
    work.set_float_divisions(outOfReach);
    work.set_double_divisions(outOfReach);
    work.set_bytes(outOfReach);
    return reply;
  }

  [[nodiscard]] double timeOf(const v1::Trial &trial, const wire::Prepared &workload) const {
    double time = 1;
    bool jammed = false;
    double specialised = 1;
    for (const v1::LoopHint &each : trial.variant().hints()) {
      const Settings settings = readSettings(decode(each.hint()));
      if (workload.report().trip_counts(static_cast<int>(each.loop())) < settings.minTrips ||
          settings.interchange || settings.polly)
        return timeOf(trials_.at(0), workload);
      specialised *= settings.values.empty() && settings.outerWidth == 0 ? 1 : 4;
    }
    for (int loop = 0; loop < trial.effects_size(); ++loop) {
      const v1::Effect &effect = trial.effects(loop);
      const double width = std::max(effect.width(), 1U);
      const double step = width * std::max(effect.interleave(), 1U);
      // The small last factor gives the search an order among hints that tie.
      const double speed = width > 1 && workload.report().trip_counts(loop) < step
                               ? 0.8
                               : std::min(width, 4.0) * (1 + (std::log2(step) / 1000));
      time += workload.iterations(loop) / speed;
      jammed |= effect.jam() > 1;
    }
    return time / (jammed ? 3 : 1) / specialised;
  }

  wire::Reply race(const wire::Race &request) {
    wire::Reply reply;
    wire::Times &times = *reply.mutable_times();
    times.set_calls_per_sample(1);
    times.set_data_placements(1);
    times.set_cores(1);
    times.set_rounds_per_block(request.rounds());
    times.set_seconds_per_round(1e-4);
    times.set_quickest_probe_seconds(2e-6);
    times.mutable_probe_seconds()->Resize(request.probing() ? static_cast<int>(request.rounds()) : 0, 2e-6);
    const wire::Prepared &workload = workloads_.at(request.workload());
    const double waiting = request.cold() ? timeOf(trials_.at(0), workload) : 0;
    for (const unsigned number : request.numbers()) {
      wire::Times::Arm &arm = *times.add_arms();
      for (unsigned round = 0; round < request.rounds(); ++round)
        arm.add_nanoseconds_per_call((timeOf(trials_.at(number), workload) + waiting) *
                                     (1 + (std::sin(round * times.arms_size()) / 1000)));
    }
    return reply;
  }

  Worker worker_;
  std::map<unsigned, v1::Trial> trials_;
  std::map<unsigned, wire::Prepared> workloads_;
};

} // namespace
} // namespace looptune

int main(int argc, char **argv) {
  looptune::ScriptedWorker worker;
  return looptune::runWorker(argc, argv, [&](const auto &request) { return worker.handle(request); });
}
