#include "daemon/session/worker_sampler.h"

#include "proto/failure.h"

namespace looptune {
namespace {

using Purpose = Heat::Purpose;

bool disqualifyOnFault(Candidate &candidate, const wire::Times::Arm &arm) {
  if (arm.has_fault())
    candidate.disqualify(arm.fault().code() == v1::Error::TIMED_OUT ? v1::Trial::TIMED_OUT
                                                                    : v1::Trial::CRASHED,
                         arm.fault().message());
  return arm.has_fault();
}

/// The arms of the default and of any control come before those of the candidates.
int plainArmsOf(const Heat &heat) {
  return heat.purpose == Purpose::Deciding ? 2 : 1;
}

} // namespace

Racer WorkerSampler::racer() {
  std::vector<Entrant> entrants;
  for (const Candidate *each : field_)
    entrants.push_back({.name = nameOf(each->variant()),
                        .competes = !each->isAdvice(),
                        .branchesOnData = context_.branchesOnData(each->built)});
  return {*this, std::move(entrants), context_.goals.minGain,
          [&log = context_.goals.log](const std::string &line) { log(Stage::Measure, line); }};
}

Sampler::Traits WorkerSampler::traits() const {
  // A long call averages out noise by itself, so the rounds end once the default has run for this long.
  constexpr double screeningSeconds = 0.048;
  constexpr double decidingSeconds = 0.2;
  constexpr double screeningRounds = 24;
  // In each of four blocks, four data placements meet two groups of code placements.
  constexpr double decidingRounds = 64;
  return {.screeningRounds =
              static_cast<unsigned>(std::min(screeningSeconds / context_.allCalls(), screeningRounds)),
          .decidingRounds =
              static_cast<unsigned>(std::min(decidingSeconds / context_.longestCall(), decidingRounds)),
          .rotates = context_.inputsRotate(),
          .probes = true};
}

double WorkerSampler::secondsPerRound(const Heat &heat) const {
  if (heat.purpose == Purpose::Probing)
    return secondsPerArm_ * static_cast<double>(heat.entrants.size() + 1);
  const bool deciding = heat.purpose == Purpose::Deciding;
  double seconds =
      plainArmsOf(heat) * context_.secondsPerRound(deciding, reference_ ? reference_->meanSpeedup : 1);
  // Only half of a gain is counted on.
  for (const std::size_t entrant : heat.entrants)
    seconds += context_.secondsPerRound(deciding, std::max(field_[entrant]->meanSpeedup / 2, 1.0));
  return seconds;
}

wire::Times WorkerSampler::race(const Heat &heat, unsigned workload, const Candidates &live) {
  std::vector<unsigned> numbers(plainArmsOf(heat), reference_ ? reference_->built.number() : 0);
  for (const Candidate *each : live)
    numbers.push_back(each->built.number());
  wire::Times times = context_.race(workload, numbers, heat.rounds, heat.rotating, heat.purpose);
  if (reference_ && disqualifyOnFault(*reference_, times.arms(0))) {
    reference_ = nullptr;
    return race(heat, workload, live);
  }
  for (int arm = 0; arm < plainArmsOf(heat) && heat.purpose != Purpose::Screening; ++arm)
    if (const v1::Error &fault = times.arms(arm).fault(); times.arms(arm).has_fault())
      throw Failure(fault.code(), "while it was timed, the function " + fault.message());
  return times;
}

std::vector<Timings> WorkerSampler::sample(const Heat &heat) {
  const bool startsAttempt = heat.purpose == Purpose::Deciding && !heat.rotating;
  if (startsAttempt) {
    series.clear();
    secondsPerArm_ = 0;
  }
  Candidates live;
  for (const std::size_t entrant : heat.entrants)
    live.push_back(field_[entrant]);
  std::map<const Candidate *, Timings> timings;
  for (unsigned workload = 0; workload < context_.workloads.size(); ++workload) {
    std::erase_if(live, [](const Candidate *each) { return !each->measured(); });
    if (live.empty())
      break;
    const wire::Times times = race(heat, workload, live);
    secondsPerArm_ += startsAttempt ? std::max(times.seconds_per_round(), 1e-6) : 0;
    if (heat.purpose == Purpose::Deciding)
      keepSeries(times, live, workload, heat.rotating);
    for (int arm = plainArmsOf(heat); Candidate *each : live) {
      disqualifyOnFault(*each, times.arms(arm));
      PairedRounds &rounds = timings[each].emplace_back(
          PairedRounds{.variant = ratiosOf(times, arm++),
                       .control = ratiosOf(times, plainArmsOf(heat) - 1),
                       .roundsPerBlock = times.rounds_per_block(),
                       .cores = times.cores(),
                       .placements = times.data_placements(),
                       .probeSeconds = {times.probe_seconds().begin(), times.probe_seconds().end()},
                       .quickestProbe = times.quickest_probe_seconds()});
      for (double &ratio : rounds.variant)
        ratio += reference_ ? std::log(reference_->byWorkload[workload]) : 0;
    }
  }
  std::vector<Timings> all;
  for (const std::size_t entrant : heat.entrants)
    all.push_back(field_[entrant]->measured() ? timings[field_[entrant]] : Timings());
  return all;
}

void WorkerSampler::keepSeries(const wire::Times &times, const Candidates &live, unsigned workload,
                               bool rotating) {
  Words names{"default", "control"};
  for (const Candidate *each : live)
    names.push_back(nameOf(each->variant()));
  for (int arm = 0; arm < times.arms_size(); ++arm) {
    v1::Series &kept = series.emplace_back();
    kept.set_name(names[arm]);
    kept.set_workload(workload);
    kept.set_rotating(rotating);
    kept.set_calls_per_sample(times.calls_per_sample());
    *kept.mutable_nanoseconds_per_call() = times.arms(arm).nanoseconds_per_call();
  }
}

} // namespace looptune
