#include "daemon/measure/experiment.h"

namespace looptune {
namespace {

/// The default and the control are linked too.
double secondsToLink(const TuningContext &context, const Candidates &variants) {
  constexpr double secondsEach = 0.006;
  return secondsEach * static_cast<double>((variants.size() + 2) * context.workloads.size());
}

} // namespace

v1::Measurement Experiment::Result::measurement() const {
  v1::Measurement measurement;
  *measurement.mutable_classes() = candidate->trial.classes();
  *measurement.mutable_speedup() = encode(judgement.speedup);
  *measurement.mutable_on_repeated_input() = encode(judgement.onRepeated);
  *measurement.mutable_on_rotating_inputs() =
      encode(evidence.rotating.empty() ? judgement.onRepeated : judgement.onRotating);
  for (const Speedup &each : judgement.byWorkload)
    *measurement.add_by_workload() = encode(each);
  measurement.set_largest_error(largestError);
  return measurement;
}

double Experiment::secondsFor(const TuningContext &context, const Candidates &variants, bool hurried) {
  return WorkerSampler(context, variants).racer().secondsToConfirm(hurried) +
         secondsToLink(context, variants);
}

Experiment runExperiment(const TuningContext &context, const Candidates &variants, double seconds) {
  WorkerSampler sampler(context, variants);
  Experiment experiment{sampler.racer().confirm(Deadline(seconds - secondsToLink(context, variants)))};
  experiment.samples = std::move(sampler.series);
  bool hasWinner = false;
  for (auto variant = variants.begin();
       const std::optional<Racer::Result> &result : experiment.confirmation.results) {
    Candidate *candidate = *variant++;
    if (result)
      experiment.results.push_back({*result, candidate});
    if (result && !candidate->isAdvice()) {
      hasWinner |= result->judgement.wins;
      experiment.noise = result->judgement.noise ? result->judgement.noise : experiment.noise;
    }
  }
  if (hasWinner)
    experiment.noise.reset();
  return experiment;
}

std::optional<Speedup> measureCold(const TuningContext &context, Candidate &winner) {
  // Enough to see a large difference from the warm figure, which is all that is reported.
  constexpr unsigned rounds = 7;
  WorkerSampler sampler(context, {&winner});
  const Heat heat{Heat::Purpose::Cold, {0}, rounds};
  if (context.goals.workloads[0].has_recording() || !context.inputsRotate() ||
      context.deadline.left() < 2 * rounds * sampler.secondsPerRound(heat))
    return std::nullopt;
  const Timings timings = sampler.sample(heat).at(0);
  return timings.empty() ? std::nullopt : std::optional(judge({.repeated = timings}, 0).speedup);
}

} // namespace looptune
