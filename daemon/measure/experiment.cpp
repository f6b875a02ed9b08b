#include "daemon/measure/experiment.h"

#include "proto/failure.h"

namespace looptune {
namespace {

using Result = Experiment::Result;

/// In each of four blocks, four data placements meet two groups of code placements.
constexpr unsigned repeatedRounds = 64;
constexpr unsigned rotatingRounds = 32;
/// The intervals are widened for both attempts.
constexpr unsigned attempts = 2;
/// A variant that did not win, and whose estimate is this many times the least gain, earns the retry.
constexpr double promisingGain = 1.5;
constexpr double secondsToLink = 0.006;
/// The arms of the default and the control come before those of the variants.
constexpr int controlArm = 1;
constexpr int firstVariantArm = 2;

/// The variants have the last arms.
void disqualifyFaulting(const wire::Times &times, const Candidates &variants) {
  const int first = times.arms_size() - static_cast<int>(variants.size());
  for (int arm = 0; arm < times.arms_size(); ++arm) {
    if (!times.arms(arm).has_fault())
      continue;
    const v1::Error &fault = times.arms(arm).fault();
    if (arm < first)
      throw Failure(fault.code(), "while it was timed, the function " + fault.message());
    variants[arm - first]->disqualify(v1::Trial::CRASHED, fault.message());
  }
}

/// The variants' time, in calls of the default. Only in a long call does the code itself take most of it.
double armsOf(const TuningContext &context, const Candidates &variants) {
  double arms = 0;
  for (const Candidate *each : variants)
    arms += context.hasLongCalls() ? std::min(2 / each->meanSpeedup, 1.0) : 1;
  return arms;
}

/// With its share of the rounds on inputs that rotate.
double secondsPerRound(const TuningContext &context, double arms) {
  return (1 + (context.inputsRotate() ? double{rotatingRounds} / repeatedRounds : 0)) *
         context.secondsPerRound(true) * (arms + firstVariantArm);
}

unsigned leastRounds(const TuningContext &context, std::size_t variants) {
  return fewestRounds(attempts * variants) * (context.inputsRotate() ? repeatedRounds / rotatingRounds : 1);
}

bool winsAsItIs(const Result &result) {
  return result.judgement.wins && !result.candidate->isAdvice();
}

/// A long call averages out noise by itself, so it needs few rounds beyond the least.
unsigned fullRounds(const TuningContext &context, std::size_t variants) {
  constexpr double secondsOfDefault = 0.2;
  constexpr double spareRounds = 3;
  const double least = leastRounds(context, variants) + spareRounds;
  return static_cast<unsigned>(
      std::min<double>(std::max(secondsOfDefault / context.longestCall(), least), repeatedRounds));
}

class Experimenter {
public:
  Experimenter(const TuningContext &context, const Candidates &variants, double seconds)
      : context_(context), variants_(variants), deadline_(seconds) {}

  Experiment run() {
    const std::size_t copies = (variants_.size() + firstVariantArm) * context_.workloads.size();
    for (unsigned attempt = 0; attempt < attempts && (attempt == 0 || wantsRetry()); ++attempt) {
      const double left = deadline_.left() - (secondsToLink * static_cast<double>(copies));
      const unsigned full = fullRounds(context_, variants_.size());
      const auto rounds = static_cast<unsigned>(
          std::clamp<double>(left / secondsPerRound(context_, armsOf(context_, variants_)), 0, full));
      context_.goals.log(Stage::Measure, "attempt ", attempt + 1, " has time for ", rounds, " of ", full,
                         " rounds");
      experiment_.shortened |= rounds < full;
      if (rounds < leastRounds(context_, variants_.size()))
        break;
      race(rounds);
      judgeAll();
      for (const Result &result : experiment_.results)
        if (result.judgement.noise && !result.candidate->isAdvice() &&
            std::ranges::none_of(experiment_.results, winsAsItIs))
          experiment_.noise = result.judgement.noise;
    }
    checkContention();
    return std::move(experiment_);
  }

private:
  [[nodiscard]] bool wantsRetry() const {
    const auto isPromising = [&](const Result &each) {
      return !each.candidate->isAdvice() && each.judgement.slowerOn.empty() &&
             each.judgement.speedup.estimate > 1 + (promisingGain * context_.goals.minGain);
    };
    return experiment_.noise || (std::ranges::any_of(experiment_.results, isPromising) &&
                                 std::ranges::none_of(experiment_.results, winsAsItIs));
  }

  void race(unsigned rounds) {
    experiment_ = {.ran = true, .shortened = experiment_.shortened};
    secondsPerRound_.clear();
    std::vector<unsigned> numbers{0, 0};
    std::vector<std::string> names{"default", "control"};
    for (Candidate *candidate : variants_) {
      numbers.push_back(candidate->built.number());
      names.push_back(nameOf(candidate->variant()));
      experiment_.results.push_back({candidate,
                                     {.comparisons = static_cast<unsigned>(attempts * variants_.size()),
                                      .branchesOnData = context_.branchesOnData(candidate->built)}});
    }
    for (unsigned workload = 0; workload < context_.workloads.size(); ++workload)
      for (const bool rotate : {false, true}) {
        if (rotate && !context_.inputsRotate())
          continue;
        const wire::Times times =
            context_.race(workload, numbers, rotate ? rounds * rotatingRounds / repeatedRounds : rounds,
                          rotate, TuningContext::Purpose::Deciding);
        disqualifyFaulting(times, variants_);
        if (!rotate)
          secondsPerRound_.push_back(std::max(times.seconds_per_round(), 1e-6));
        for (int arm = firstVariantArm; Result &result : experiment_.results)
          (rotate ? result.evidence.rotating : result.evidence.repeated)
              .push_back({ratiosOf(times, arm++), ratiosOf(times, controlArm), times.rounds_per_block(),
                          times.cores(), times.data_placements()});
        for (int arm = 0; arm < times.arms_size(); ++arm) {
          v1::Series &series = experiment_.samples.emplace_back();
          series.set_name(names[arm]);
          series.set_workload(workload);
          series.set_rotating(rotate);
          series.set_calls_per_sample(times.calls_per_sample());
          *series.mutable_nanoseconds_per_call() = times.arms(arm).nanoseconds_per_call();
        }
      }
  }

  void judgeAll() {
    std::erase_if(experiment_.results, [](const Result &each) { return !each.candidate->measured(); });
    for (Result &result : experiment_.results) {
      result.judgement = judge(result.evidence, context_.goals.minGain);
      context_.goals.log(Stage::Measure, nameOf(result.candidate->variant()), ": ",
                         describe(result.judgement));
    }
  }

  void checkContention() {
    constexpr double fewestProbed = 16;
    constexpr double mostProbed = 512;
    std::vector<Result *> small;
    Candidates variants;
    std::vector<unsigned> numbers{0};
    for (Result &result : experiment_.results)
      if (result.judgement.needsContentionCheck) {
        small.emplace_back(&result)->evidence.contention.resize(context_.workloads.size());
        variants.push_back(result.candidate);
        numbers.push_back(result.candidate->built.number());
      }
    if (small.empty())
      return;
    const double seconds =
        SmtContentionCheck::stretchSeconds / static_cast<double>(context_.workloads.size());
    for (unsigned stretch = 0; stretch < SmtContentionCheck::mostStretches; ++stretch)
      for (unsigned workload = 0; workload < context_.workloads.size(); ++workload) {
        const double rounds = std::min(
            seconds / (secondsPerRound_[workload] * static_cast<double>(numbers.size())), mostProbed);
        // Where rounds are that long, the race itself lasted longer than this check would.
        if (rounds < fewestProbed || !small[0]->evidence.contention[workload].wantsMore())
          continue;
        experiment_.contentionUnchecked |= deadline_.left() < 2 * seconds;
        if (experiment_.contentionUnchecked)
          break;
        const wire::Times times = context_.race(workload, numbers, static_cast<unsigned>(rounds), false,
                                                TuningContext::Purpose::Probing);
        disqualifyFaulting(times, variants);
        for (int arm = 1; Result *result : small)
          result->evidence.contention[workload].add(
              {ratiosOf(times, arm++),
               {times.probe_seconds().begin(), times.probe_seconds().end()},
               times.quickest_probe_seconds(),
               times.data_placements()});
      }
    context_.goals.log(Stage::Measure, "small wins are checked for SMT contention",
                       experiment_.contentionUnchecked ? ", but the time ran out, so none counts" : "");
    judgeAll();
    for (Result &result : experiment_.results)
      result.judgement.wins &= !(experiment_.contentionUnchecked && result.judgement.needsContentionCheck);
  }

  const TuningContext &context_;
  const Candidates &variants_;
  Deadline deadline_;
  Experiment experiment_;
  /// By workload, for one variant.
  std::vector<double> secondsPerRound_;
};

} // namespace

v1::Measurement Result::measurement() const {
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

double Experiment::secondsFor(const TuningContext &context, std::size_t variants) {
  // Of long calls, only the best variant or two are raced.
  return fullRounds(context, variants) *
         secondsPerRound(context, context.hasLongCalls() ? 1 : static_cast<double>(variants));
}

double Experiment::leastSecondsFor(const TuningContext &context, const Candidates &variants) {
  return ((leastRounds(context, variants.size()) + 1) * secondsPerRound(context, armsOf(context, variants))) +
         (secondsToLink *
          static_cast<double>((variants.size() + firstVariantArm) * context.workloads.size()));
}

double Experiment::secondsForContentionCheck() {
  // A stretch starts only if there is time for two.
  return (SmtContentionCheck::mostStretches + 2) * SmtContentionCheck::stretchSeconds;
}

Experiment runExperiment(const TuningContext &context, const Candidates &variants, double seconds) {
  return Experimenter(context, variants, seconds).run();
}

} // namespace looptune
