#include "daemon/search/experiment.h"

#include "daemon/search/watch.h"
#include "passes/hint/spelling.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"
#include "proto/statistics.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <numeric>

namespace looptune {
namespace {

/// In each of four sittings, four data placements meet two groups of code placements.
constexpr unsigned repeatedRounds = 64;
constexpr unsigned rotatingRounds = 32;
/// An experiment that is noisy, or too vague, is run once more, so each run gets half of the allowed error.
constexpr unsigned attempts = 2;
/// Only a gain below this can be due to what else uses the core, and is worth the time to watch it.
constexpr double smallGain = 1.5;
constexpr double stretchSeconds = 0.12;
constexpr unsigned mostStretches = 6;

/// The times of one condition, by workload.
using Condition = std::vector<wire::Times>;

std::vector<LogRatios> ratiosOf(const Condition &condition, int lane) {
  std::vector<LogRatios> ratios;
  for (const wire::Times &times : condition)
    ratios.push_back(
        logRatios(times.lanes(0).nanoseconds_per_call(), times.lanes(lane).nanoseconds_per_call()));
  return ratios;
}

/// The median of each of `groups` groups that take turns of `turn` rounds. Too small a group is left out.
std::vector<double> mediansBy(const LogRatios &ratios, std::size_t turn, std::size_t groups) {
  constexpr std::size_t fewestToJudge = 6;
  std::vector<LogRatios> parts(groups);
  for (std::size_t round = 0; round < ratios.size(); ++round)
    parts[round / std::max<std::size_t>(turn, 1) % groups].push_back(ratios[round]);
  std::vector<double> medians;
  for (const LogRatios &part : parts)
    if (part.size() >= fewestToJudge)
      medians.push_back(medianSpeedup(part));
  return medians;
}

bool anyBelow(const std::vector<double> &medians, double floor) {
  return std::ranges::any_of(medians, [&](double median) { return median < floor; });
}

/// The rounds on one core are not independent, so the interval is widened to hold each core's median.
v1::Speedup acrossCores(const Condition &condition, const std::vector<LogRatios> &ratios, unsigned rivals) {
  const LogRatios mean = meanOf(ratios);
  v1::Speedup speedup = estimateSpeedup(mean, rivals);
  for (const double median : mediansBy(mean, condition[0].rounds_per_sitting(), condition[0].cores())) {
    speedup.set_low(std::min(speedup.low(), median));
    speedup.set_high(std::max(speedup.high(), median));
  }
  return speedup;
}

Experiment::Result judge(const Subject &subject, Candidate &candidate, int lane, const Condition &repeated,
                         const Condition &rotating, unsigned rivals) {
  Experiment::Result result{.candidate = &candidate};
  const std::vector<LogRatios> same = ratiosOf(repeated, lane);
  const std::vector<LogRatios> fresh = ratiosOf(rotating, lane);
  const bool branches = subject.branchesOnData(candidate.built);
  const auto counting = [&](const v1::Speedup &onSame, const v1::Speedup &onFresh) {
    return branches && onFresh.estimate() < onSame.estimate() ? onFresh : onSame;
  };

  v1::Measurement &measurement = result.measurement;
  *measurement.mutable_classes() = candidate.trial.classes();
  *measurement.mutable_on_repeated_input() = acrossCores(repeated, same, rivals);
  *measurement.mutable_on_rotating_inputs() = acrossCores(rotating, fresh, rivals);
  *measurement.mutable_speedup() =
      counting(measurement.on_repeated_input(), measurement.on_rotating_inputs());
  for (std::size_t workload = 0; workload < same.size(); ++workload) {
    const v1::Speedup onFresh = estimateSpeedup(fresh[workload], rivals);
    const v1::Speedup &own = *measurement.add_by_workload() =
        counting(estimateSpeedup(same[workload], rivals), onFresh);
    // Users will judge it at 5%, with noise of their own.
    if (onFresh.estimate() < (same.size() == 1 ? 0.98 : slowerBelow) ||
        anyBelow(
            mediansBy(fresh[workload], rotating[workload].rounds_per_sitting(), rotating[workload].cores()),
            slowerBelow))
      result.slowerOn = "inputs that rotate";
    if (anyBelow(mediansBy(same[workload], 1, repeated[workload].data_placements()), slowerBelow))
      result.slowerOn = "some placements of the data";
    if (same.size() > 1 && own.estimate() < slowerBelow)
      result.slowerOn = "one of the workloads";
  }
  if (result.slowerOn.empty() &&
      anyBelow(mediansBy(meanOf(same), repeated[0].rounds_per_sitting(), same[0].size()), 1))
    result.slowerOn = "this machine at some moments";
  const double threshold = 1 + subject.goals.minGain;
  result.wins = result.slowerOn.empty() && measurement.on_repeated_input().low() > threshold &&
                (!branches || measurement.on_rotating_inputs().low() > threshold);
  return result;
}

/// A win must hold on a core of its own, and be no loss on a shared one.
void judgeAgain(Experiment::Result &result, const std::vector<Watch> &watches, int lane, double minGain) {
  LogRatios alone;
  LogRatios shared;
  bool placementLoses = false;
  for (int workload = 0; workload < std::ssize(watches); ++workload) {
    const Watch::Findings findings = watches[workload].findingsOf(lane);
    const double before = result.measurement.by_workload(workload).estimate();
    alone.push_back(std::log(findings.alone.value_or(before)));
    shared.push_back(std::log(findings.shared.value_or(before)));
    result.neverAlone |= findings.shared && !findings.alone;
    placementLoses |= findings.worstPlacement.value_or(1) < slowerBelow;
  }
  const auto overall = [](const LogRatios &each) {
    return std::exp(std::reduce(each.begin(), each.end()) / static_cast<double>(each.size()));
  };
  for (v1::Speedup *speedup :
       {result.measurement.mutable_speedup(), result.measurement.mutable_on_repeated_input()})
    speedup->set_low(std::min(speedup->low(), overall(alone)));
  if (overall(alone) < 1)
    result.slowerOn = absl::StrFormat("a core that no other thread is using (%.2fx)", overall(alone));
  else if (overall(shared) < 1)
    result.slowerOn = absl::StrFormat("a core that another thread is using (%.2fx)", overall(shared));
  else if (placementLoses)
    result.slowerOn = "some placements of the data";
  result.wins = result.slowerOn.empty() && overall(alone) > 1 + minGain;
}

/// The entrants have the last lanes, and copies of the default the others.
void disqualifyFaulting(const wire::Times &times, const Candidates &entrants) {
  const int first = times.lanes_size() - static_cast<int>(entrants.size());
  for (int lane = 0; lane < times.lanes_size(); ++lane) {
    if (!times.lanes(lane).has_fault())
      continue;
    const v1::Error &fault = times.lanes(lane).fault();
    if (lane < first)
      throw Failure(fault.code(), "while it was timed, the function " + fault.message());
    entrants[lane - first]->disqualify(v1::Trial::CRASHED, fault.message());
  }
}

} // namespace

double Experiment::secondsFor(const Subject &subject, std::size_t entrants) {
  return (repeatedRounds + rotatingRounds) * subject.secondsPerRound(true) *
         static_cast<double>(entrants + 2);
}

double Experiment::secondsToWatch() {
  return (mostStretches + 2) * stretchSeconds;
}

Experiment::Experiment(const Subject &subject, const Candidates &entrants, double seconds) {
  const Deadline deadline(seconds);
  const auto isVague = [&] {
    const auto promising = [&](const Result &each) {
      return !each.candidate->isAdvice() && each.slowerOn.empty() &&
             each.measurement.speedup().estimate() > 1 + (1.5 * subject.goals.minGain);
    };
    return std::ranges::any_of(results, promising) && std::ranges::none_of(results, [](const Result &each) {
             return each.wins && !each.candidate->isAdvice();
           });
  };
  for (unsigned attempt = 0; attempt < attempts && (attempt == 0 || noise || isVague()); ++attempt) {
    // Linking the copies takes time too.
    const double left =
        deadline.left() - (0.006 * static_cast<double>((entrants.size() + 2) * subject.workloads.size()));
    const double share = std::clamp(left / secondsFor(subject, entrants.size()), 0.0, 1.0);
    const auto rounds = static_cast<unsigned>(share * repeatedRounds);
    shortened |= rounds < repeatedRounds;
    if (rounds < 2 * fewestRounds(attempts * entrants.size()))
      break;
    run(subject, entrants, rounds);
  }
  watchWinners(subject, deadline);
}

void Experiment::watchWinners(const Subject &subject, const Deadline &deadline) {
  constexpr double fewestWatched = 16;
  constexpr double mostWatched = 512;
  std::vector<Result *> watched;
  Candidates entrants;
  std::vector<unsigned> numbers{0};
  for (Result &result : results)
    if (result.wins && result.measurement.on_repeated_input().estimate() < smallGain) {
      watched.push_back(&result);
      entrants.push_back(result.candidate);
      numbers.push_back(result.candidate->built.number());
    }
  std::vector<Watch> watches(subject.workloads.size());
  const double seconds = stretchSeconds / static_cast<double>(watches.size());
  for (unsigned stretch = 0; stretch < mostStretches && !watched.empty(); ++stretch)
    for (unsigned workload = 0; workload < watches.size(); ++workload) {
      const double rounds =
          std::min(seconds / (secondsPerRound_[workload] * static_cast<double>(numbers.size())), mostWatched);
      // Where rounds are that long, the experiment itself lasted longer than a watch.
      if (rounds < fewestWatched || watches[workload].sawTheCoreAlone())
        continue;
      if (deadline.left() < 2 * seconds) {
        unwatched = true;
        continue;
      }
      wire::Times times =
          subject.race(workload, numbers, static_cast<unsigned>(rounds), false, Subject::Purpose::Watching);
      disqualifyFaulting(times, entrants);
      watches[workload].add(std::move(times));
    }
  for (int index = 0; index < std::ssize(watched); ++index) {
    judgeAgain(*watched[index], watches, index + 1, subject.goals.minGain);
    watched[index]->wins &= !unwatched;
  }
  std::erase_if(results, [](const Result &each) { return !each.candidate->measured(); });
}

void Experiment::run(const Subject &subject, const Candidates &entrants, unsigned rounds) {
  constexpr int controlLane = 1;
  std::vector<unsigned> numbers{0, 0};
  std::vector<std::string> names{"default", "control"};
  for (const Candidate *candidate : entrants) {
    numbers.push_back(candidate->built.number());
    names.push_back(nameOf(candidate->variant()));
  }
  ran = true;
  results.clear();
  samples.clear();
  noise.reset();

  Condition repeated;
  Condition rotating;
  for (unsigned workload = 0; workload < subject.workloads.size(); ++workload)
    for (const bool rotate : {false, true}) {
      const wire::Times &times =
          (rotate ? rotating : repeated)
              .emplace_back(subject.race(workload, numbers,
                                         rotate ? rounds * rotatingRounds / repeatedRounds : rounds, rotate,
                                         Subject::Purpose::Deciding));
      disqualifyFaulting(times, entrants);
      for (int lane = 0; lane < times.lanes_size(); ++lane) {
        v1::Series &series = samples.emplace_back();
        series.set_name(names[lane]);
        series.set_workload(workload);
        series.set_rotating(rotate);
        series.set_calls_per_sample(times.calls_per_sample());
        *series.mutable_nanoseconds_per_call() = times.lanes(lane).nanoseconds_per_call();
      }
    }

  secondsPerRound_.clear();
  for (const wire::Times &times : repeated)
    secondsPerRound_.push_back(std::max(times.seconds_per_round(), 1e-6));

  // The control disagrees if it strays by the least gain, unless that is small beside the difference found.
  const auto controlOf = [](const Condition &condition) {
    return medianSpeedup(meanOf(ratiosOf(condition, controlLane)));
  };
  for (int index = 0; index < std::ssize(entrants); ++index) {
    if (!entrants[index]->measured())
      continue;
    Result &result = results.emplace_back(
        judge(subject, *entrants[index], index + 2, repeated, rotating, attempts * entrants.size()));
    const double allowed = std::max({std::log1p(subject.goals.minGain), 0.02,
                                     std::abs(std::log(result.measurement.speedup().estimate())) / 4});
    for (const double control :
         {controlOf(repeated), subject.branchesOnData(entrants[index]->built) ? controlOf(rotating) : 1.0})
      if (std::abs(std::log(control)) > allowed) {
        result.wins = false;
        noise = entrants[index]->isAdvice() ? noise : control;
      }
  }
  if (std::ranges::any_of(results,
                          [](const Result &each) { return each.wins && !each.candidate->isAdvice(); }))
    noise.reset();
}

std::string nameOf(const v1::Variant &variant) {
  std::vector<std::string> parts;
  if (!variant.restricted().empty())
    parts.push_back("restrict " + absl::StrJoin(variant.restricted(), ", "));
  for (const v1::LoopHint &each : variant.hints())
    parts.push_back(absl::StrCat(variant.hints_size() > 1 ? absl::StrCat("loop ", each.loop(), ": ") : "",
                                 summarize(decode(each.hint()))));
  return absl::StrJoin(parts, "; ");
}

} // namespace looptune
