#include "tests/daemon/search/simulated_runner.h"

#include "proto/failure.h"
#include "proto/hint_codec.h"

#include <cmath>

namespace looptune {
namespace {

SimulatedRunner::Situation situationIn(const v1::Variant &variant) {
  SimulatedRunner::Situation situation;
  for (const v1::LoopHint &each : variant.hints())
    situation.hints[each.loop()] = readSettings(decode(each.hint()));
  return situation;
}

} // namespace

SimulatedRunner::SimulatedRunner(int loops, unsigned seed) : random_(seed) {
  for (int id = 0; id < loops; ++id) {
    function.add_loops()->set_id(id);
    function.add_selected(id);
    wire::LoopStudy &loop = *study.add_loops();
    loop.mutable_model()->set_innermost(true);
    wire::Cost &cost = *loop.mutable_cost();
    cost.set_instructions(10);
    cost.set_narrowest_bits(8);
    cost.set_widest_bits(32);
    cost.set_register_bits(256);
    cost.set_registers(16);
    for (const double each : {4, 4, 4, 4, 8, 16, 32})
      cost.add_at_width(each);
    v1::Effect &effect = *study.mutable_baseline()->mutable_trial()->add_effects();
    effect.set_width(8);
    effect.set_interleave(4);
  }
  study.mutable_baseline()->mutable_trial()->set_code_hash("default");
}

wire::Study SimulatedRunner::open(const wire::Open & /*request*/) {
  built.assign(1, {});
  return study;
}

SimulatedRunner::Situation SimulatedRunner::situationOf(unsigned number) const {
  if (number >= built.size())
    throw Failure(v1::Error::INTERNAL, "there is no such build");
  return situationIn(built.at(number).variant());
}

wire::Builds SimulatedRunner::build(const wire::Build &request) {
  beforeBuild();
  wire::Builds builds;
  for (const wire::Job &job : request.jobs()) {
    wire::Built &each = *builds.add_builds();
    each.set_number(built.size());
    built.push_back(job);
    each.set_text("the IR");
    for (const v1::Variant &schedule : job.schedules())
      if (const std::optional<double> planned = cost(situationIn(schedule)))
        each.add_estimates()->set_cost(*planned);
      else
        each.add_estimates()->set_refusal("refused");
    each.mutable_trial()->set_outcome(v1::Trial::MEASURED);
    each.mutable_trial()->set_code_hash(code(job.variant()));
    *each.mutable_trial()->mutable_effects() = study.baseline().trial().effects();
    for (const v1::LoopHint &hint : job.variant().hints())
      if (mayNeed(decode(hint.hint()), Safety::Reassoc) &&
          !study.loops(hint.loop()).model().reorders().empty())
        each.add_reordered_loops(hint.loop());
    for (const v1::LoopHint &hint : job.variant().hints())
      if (const Settings asked = readSettings(decode(hint.hint()));
          asked.width > widest && (job.product() == clampsFrom || job.product() == wire::Job::EXACT)) {
        each.mutable_trial()->set_outcome(v1::Trial::NOT_APPLIED);
        v1::Effect &effect = *each.mutable_trial()->mutable_effects(static_cast<int>(hint.loop()));
        effect.set_width(widest);
        effect.set_interleave(asked.interleave);
      }
  }
  return builds;
}

wire::Prepared SimulatedRunner::prepare(const wire::Prepare &request) {
  const auto &arguments = request.workload().arguments();
  const double trips = trips_[request.number()] =
      arguments.empty() ? 1024 : std::stod(arguments[0].constant());
  if (!request.has_like())
    sizeMadeUp_ = arguments.empty();
  wire::Prepared prepared;
  prepared.set_repeatable(true);
  prepared.mutable_report()->set_nanoseconds_per_call(trips / 10);
  for (int loop = 0; loop < study.loops_size(); ++loop) {
    prepared.mutable_report()->add_trip_counts(trips);
    prepared.add_iterations(trips);
  }
  return prepared;
}

wire::Size SimulatedRunner::findSize(const wire::FindSize & /*request*/) {
  wire::Size size;
  size.set_name("n");
  size.set_value(std::llround(trips_.at(0)));
  size.set_slope(1);
  size.set_trips(static_cast<double>(size.value()));
  size.set_made_up(sizeMadeUp_);
  return size;
}

wire::Checks SimulatedRunner::check(const wire::Check &request) {
  wire::Checks checks;
  checks.set_complete(true);
  for (const wire::Check::Variant &variant : request.variants())
    checks.add_results()->set_outcome(checked(situationOf(variant.number()).on(0)));
  return checks;
}

wire::Observations SimulatedRunner::observe(const wire::Observe & /*request*/) {
  return observations;
}

wire::Times SimulatedRunner::race(const wire::Race &request) {
  wire::Times times;
  times.set_seconds_per_round(secondsPerRound);
  times.set_data_placements(4);
  times.set_rounds_per_block(std::max(request.rounds() / 4, 1U));
  times.set_cores(2);
  std::normal_distribution<double> jitter(0, noise);
  for (int arm = 0; arm < request.numbers_size(); ++arm) {
    Situation situation = situationOf(request.numbers(arm));
    situation.trips = trips_.at(request.workload());
    situation.rotating = request.rotating();
    situation.deciding = request.deciding();
    situation.arm = arm;
    roundsTimed[request.numbers(arm)] += static_cast<int>(request.rounds());
    wire::Times::Arm &samples = *times.add_arms();
    if (crashes(situation)) {
      samples.mutable_fault()->set_message("crashed");
      continue;
    }
    for (unsigned round = 0; round < request.rounds(); ++round) {
      situation.block = round / times.rounds_per_block();
      situation.shared = sharedAt(request.probing() ? probedRounds_ + round : 0);
      const double drift = 1 + (0.3 * std::sin(round));
      samples.add_nanoseconds_per_call(100 * drift * std::exp(jitter(random_)) / speedup(situation));
    }
  }
  for (unsigned round = 0; request.probing() && round < request.rounds(); ++round)
    times.add_probe_seconds(sharedAt(probedRounds_++) ? 4e-6 : 2e-6);
  // A single probe finds the core alone far more often than a whole round does.
  times.set_quickest_probe_seconds(2e-6);
  return times;
}

} // namespace looptune
