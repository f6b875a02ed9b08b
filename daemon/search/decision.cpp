#include "daemon/search/decision.h"

#include "daemon/search/advice.h"
#include "daemon/search/sizes.h"
#include "proto/hint_codec.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

namespace looptune {
namespace {

using Result = Experiment::Result;

double estimateOf(const Result &result) {
  return result.measurement.speedup().estimate();
}

/// What a winner costs its user. It must beat one that costs less by the least gain.
auto demandsOf(const Result &result) {
  const v1::Classes &classes = result.measurement.classes();
  return std::tuple(classes.ivdep(), classes.reassoc(), result.candidate->variant().hints_size());
}

} // namespace

double Decision::secondsFor(const Subject &subject) {
  constexpr std::size_t usualEntrants = 4;
  const double call = subject.workloads[0].report().nanoseconds_per_call() * 1e-9;
  return 0.15 + (2 * subject.openSeconds) + Experiment::secondsFor(subject, usualEntrants) + (500 * call);
}

Decision::Decision(const Subject &subject, Trials &trials, const Nominees &nominees)
    : subject_(subject), trials_(trials) {
  Candidates entrants = nominees.finalists;
  entrants.insert(entrants.end(), nominees.advice.begin(), nominees.advice.end());
  if (nominees.tradeOff)
    entrants.push_back(nominees.tradeOff);
  if (!entrants.empty())
    trials.rebuildExactly(entrants, subject.deadline.left() / 2);
  if (entrants.empty())
    return;

  Experiment experiment(subject, entrants, 0.7 * subject.deadline.left());
  if (!experiment.ran) {
    trials.noteCutShort();
    return;
  }
  samples = std::move(experiment.samples);
  shortened = experiment.shortened;
  if (experiment.unwatched)
    trials.noteCutShort();
  if (experiment.noise) {
    noisy = true;
    reason =
        absl::StrFormat("the machine was too noisy to tell: a second copy of the default measured %.2fx; ask "
                        "again when it is quieter",
                        *experiment.noise);
    return;
  }

  for (const Result &result : experiment.results) {
    result.candidate->setSpeedup(estimateOf(result), subject);
    result.candidate->trial.set_decided(true);
    if (!result.wins && estimateOf(result) > 1 + subject.goals.minGain)
      result.candidate->trial.set_detail(result.slowerOn.empty() ? "not confirmed"
                                                                 : "slower on " + result.slowerOn);
  }
  Results winners;
  std::ranges::copy_if(experiment.results, std::back_inserter(winners), &Result::wins);
  check(winners);
  std::ranges::copy_if(winners, std::back_inserter(advice),
                       [](const Result &each) { return each.candidate->isAdvice(); });
  std::erase_if(winners, [](const Result &each) { return each.candidate->isAdvice(); });
  if (!winners.empty())
    crown(std::move(winners));
  if (verdicts.empty()) {
    if (!experiment.unwatched)
      explainLoss(experiment.results, nominees);
    return;
  }
  reason = "no hint here adds to those on the function's other loops";
  const double won = verdicts.begin()->second.measurement().speedup().estimate();
  std::erase_if(advice, [&](const Result &each) {
    return each.measurement.speedup().low() < won * (1 + subject.goals.minGain);
  });
}

void Decision::check(Results &results) {
  for (unsigned workload = 0; workload < subject_.workloads.size() && !results.empty(); ++workload) {
    wire::Check request;
    request.set_workload(workload);
    request.set_tolerance(subject_.goals.tolerance);
    request.set_seconds(0.6 * subject_.deadline.left() /
                        static_cast<double>(subject_.workloads.size() - workload));
    for (const Result &result : results)
      *request.add_subjects() = subject_.toCheck(result.candidate->variant(), result.candidate->built);
    const wire::Checks checks = subject_.runner.check(request);
    // A hint that is not fully checked is not given.
    if (!checks.complete()) {
      trials_.noteCutShort();
      results.clear();
      return;
    }
    for (int index = 0; index < checks.results_size(); ++index) {
      const wire::Checked &checked = checks.results(index);
      Result &result = results[index];
      result.measurement.set_largest_error(
          std::max(result.measurement.largest_error(), checked.largest_error()));
      if (checked.outcome() == v1::Trial::MEASURED)
        continue;
      Candidate &candidate = *result.candidate;
      candidate.disqualify(checked.outcome(), checked.detail());
      notes.push_back(absl::StrCat(nameOf(candidate.variant()), " is disqualified: ", checked.detail()));
      if (checked.outcome() != v1::Trial::OVER_TOLERANCE)
        addReproducer(candidate, checked);
    }
    std::erase_if(results, [](const Result &each) { return !each.candidate->measured(); });
  }
}

void Decision::addReproducer(Candidate &candidate, const wire::Checked &checked) const {
  const std::string header =
      absl::StrCat("@", subject_.function.linkage_name(), " changes its behaviour with ",
                   nameOf(candidate.variant()), ":\n", checked.detail(),
                   ".\n\nCompile this file at the optimisation level of the tuned build, once as it is and "
                   "once without the hint\nin its !llvm.loop node, and call the function on this input:\n\n",
                   checked.input());
  const wire::Built built = subject_.build({jobOf(candidate.variant(), wire::Job::REPRODUCER)}, 1).at(0);
  candidate.trial.set_reproducer(
      absl::StrCat("; ", absl::StrReplaceAll(header, {{"\n", "\n; "}}), "\n", built.text()));
}

void Decision::crown(Results winners) {
  constexpr double tie = 0.985;
  const auto keepWithin = [&](double margin) {
    const double best = estimateOf(std::ranges::max(winners, {}, estimateOf));
    std::erase_if(winners, [&](const Result &each) { return estimateOf(each) < best * margin; });
  };
  keepWithin(std::min(tie, 1 / (1 + subject_.goals.minGain)));
  const auto least = demandsOf(std::ranges::min(winners, {}, demandsOf));
  std::erase_if(winners, [&](const Result &each) { return demandsOf(each) != least; });
  keepWithin(tie);

  // A tie goes to what does best at shorter trip counts, then to the smaller code.
  Candidates tied;
  for (const Result &winner : winners)
    tied.push_back(winner.candidate);
  std::map<unsigned, SizeSweep> sweeps;
  const auto sweepOf = [&](unsigned loop) -> const SizeSweep & {
    return sweeps.try_emplace(loop, subject_, loop, tied, subject_.deadline).first->second;
  };
  const SizeSweep &lead = sweepOf(tied[0]->trial.loop());
  std::size_t chosen = 0;
  for (std::size_t index = 1; index < tied.size(); ++index) {
    const double ratio = lead.whenShorter(index) / lead.whenShorter(chosen);
    if (!tied[index]->measured())
      continue;
    if (!tied[chosen]->measured() || ratio * tie > 1 ||
        (ratio > tie && tied[index]->trial.code_bytes() < tied[chosen]->trial.code_bytes()))
      chosen = index;
  }

  const Candidate &winner = *tied[chosen];
  for (const v1::LoopHint &each : winner.variant().hints())
    sweepOf(each.loop());
  if (!winner.measured())
    return;
  if (winners[chosen].neverAlone)
    notes.emplace_back("another thread used the core all the time; on a core of its own the gain may differ");
  for (v1::Series &series : samples)
    series.set_winner(series.name() == nameOf(winner.variant()));
  for (const v1::LoopHint &each : winner.variant().hints()) {
    v1::Verdict &verdict = verdicts[each.loop()];
    const Hint hint = decode(each.hint());
    verdict.set_kind(v1::Verdict::FASTER);
    *verdict.mutable_annotation() = annotate(hint);
    *verdict.mutable_effect() = winner.trial.effects(static_cast<int>(each.loop()));
    *verdict.mutable_measurement() = winners[chosen].measurement;
    verdict.mutable_classes()->set_reassoc(std::ranges::count(winner.built.reordered_loops(), each.loop()) >
                                           0);
    verdict.mutable_classes()->set_ivdep(subject_.assertsIvdep(each));
    const SizeSweep &sweep = sweepOf(each.loop());
    sweep.report(chosen, verdict);
    if (!sweep.complete())
      trials_.noteCutShort();
  }
}

void Decision::explainLoss(const Results &results, const Nominees &nominees) {
  const Result *best = nullptr;
  for (const Result &result : results)
    if (!result.candidate->isAdvice() && (!best || estimateOf(result) > estimateOf(*best)))
      best = &result;
  if (!best || (best->wins && best->candidate->measured()))
    return;
  reasonLoop = best->candidate->trial.loop();
  const v1::Speedup &speedup = best->measurement.speedup();
  const std::string name = nameOf(best->candidate->variant());
  if (best->wins)
    reason = "the faster hints failed their checks";
  else if (subject_.workloads.size() > 1 && (best->candidate == nominees.tradeOff || !best->slowerOn.empty()))
    reason = describeTradeOff(subject_, *best);
  else if (!best->slowerOn.empty() && speedup.estimate() > 1 + subject_.goals.minGain)
    reason = absl::StrCat(name, " is slower on ", best->slowerOn);
  else
    reason = absl::StrFormat("no hint is sure to gain %.3g%%: the best, %s, measured %.2fx (%.2f to %.2f)",
                             100 * subject_.goals.minGain, name, speedup.estimate(), speedup.low(),
                             speedup.high());
}

} // namespace looptune
