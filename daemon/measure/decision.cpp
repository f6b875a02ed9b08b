#include "daemon/measure/decision.h"

#include "daemon/measure/sizes.h"
#include "proto/hint_codec.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

namespace looptune {
namespace {

using Result = Experiment::Result;
using Results = std::vector<Result>;

/// The parts of the time left that the rebuild, the experiment and the check may take in turn.
constexpr double rebuildShare = 0.5;
constexpr double experimentShare = 0.7;
constexpr double checkShare = 0.6;

double estimateOf(const Result &result) {
  return result.judgement.speedup.estimate;
}

/// Why a hint that helps one workload is not given, with its figure on each.
std::string describeTradeOff(const TuningContext &context, const Result &result) {
  std::vector<std::string> figures;
  for (int workload = 0; workload < std::ssize(result.judgement.byWorkload); ++workload)
    figures.push_back(absl::StrFormat(
        "%.2fx at %.0f", result.judgement.byWorkload[workload].estimate,
        context.workloads[workload].report().trip_counts(static_cast<int>(result.candidate->trial.loop()))));
  return absl::StrCat("no hint suits all the workloads: ", nameOf(result.candidate->variant()), " is ",
                      absl::StrJoin(figures, ", "), " iterations");
}

class Decider : Decision {
public:
  Decider(const TuningContext &context, Trials &trials) : context_(context), trials_(trials) {}

  Decision run(const Nominees &nominees) {
    measure(nominees);
    return std::move(static_cast<Decision &>(*this));
  }

private:
  void measure(const Nominees &nominees) {
    Candidates variants = nominees.finalists;
    variants.insert(variants.end(), nominees.advice.begin(), nominees.advice.end());
    if (nominees.tradeOff)
      variants.push_back(nominees.tradeOff);
    if (!variants.empty())
      trials_.rebuildExactly(variants, context_.deadline.left() * rebuildShare);
    if (variants.empty())
      return;

    Experiment experiment = runExperiment(context_, variants, experimentShare * context_.deadline.left());
    if (!experiment.ran) {
      trials_.noteCutShort();
      return;
    }
    samples = std::move(experiment.samples);
    shortened = experiment.shortened;
    if (experiment.contentionUnchecked)
      trials_.noteCutShort();
    if (experiment.noise) {
      noisy = true;
      reason = absl::StrFormat(
          "the machine was too noisy to tell: a second copy of the default measured %.2fx; ask "
          "again when it is quieter",
          *experiment.noise);
      return;
    }

    for (const Result &result : experiment.results) {
      result.candidate->setSpeedup(estimateOf(result), context_);
      result.candidate->trial.set_decided(true);
      if (!result.judgement.wins && estimateOf(result) > 1 + context_.goals.minGain)
        result.candidate->trial.set_detail(
            result.judgement.slowerOn.empty() ? "not confirmed" : "slower on " + result.judgement.slowerOn);
    }
    Results winners;
    std::ranges::copy_if(experiment.results, std::back_inserter(winners),
                         [](const Result &each) { return each.judgement.wins; });
    check(winners);
    std::ranges::copy_if(winners, std::back_inserter(advice),
                         [](const Result &each) { return each.candidate->isAdvice(); });
    std::erase_if(winners, [](const Result &each) { return each.candidate->isAdvice(); });
    if (!winners.empty())
      select(winners);
    if (verdicts.empty()) {
      if (!experiment.contentionUnchecked)
        explainLoss(experiment.results, nominees);
      return;
    }
    reason = "no hint here adds to those on the function's other loops";
    const double won = verdicts.begin()->second.measurement().speedup().estimate();
    std::erase_if(advice, [&](const Result &each) {
      return each.judgement.speedup.low < won * (1 + context_.goals.minGain);
    });
  }

  void check(Results &results) {
    for (unsigned workload = 0; workload < context_.workloads.size() && !results.empty(); ++workload) {
      wire::Check request;
      request.set_workload(workload);
      request.set_tolerance(context_.goals.tolerance);
      request.set_seconds(checkShare * context_.deadline.left() /
                          static_cast<double>(context_.workloads.size() - workload));
      for (const Result &result : results)
        *request.add_variants() = context_.toCheck(result.candidate->variant(), result.candidate->built);
      const wire::Checks checks = context_.runner.check(request);
      // A hint that is not fully checked is not given.
      if (!checks.complete()) {
        trials_.noteCutShort();
        results.clear();
        return;
      }
      for (int index = 0; index < checks.results_size(); ++index) {
        const wire::Checked &checked = checks.results(index);
        Result &result = results[index];
        result.largestError = std::max(result.largestError, checked.largest_error());
        context_.goals.log(Stage::Verify, nameOf(result.candidate->variant()), " on workload ", workload,
                           ": ",
                           checked.outcome() == v1::Trial::MEASURED
                               ? absl::StrCat("the largest error is ", checked.largest_error())
                               : checked.detail());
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

  void addReproducer(Candidate &candidate, const wire::Checked &checked) const {
    const std::string header = absl::StrCat(
        "@", context_.function.linkage_name(), " changes its behaviour with ", nameOf(candidate.variant()),
        ":\n", checked.detail(),
        ".\n\nCompile this file at the optimisation level of the tuned build, once as it is and "
        "once without the hint\nin its !llvm.loop node, and call the function on this input:\n\n",
        checked.input());
    const wire::Built built = context_.build({jobOf(candidate.variant(), wire::Job::REPRODUCER)}, 1).at(0);
    candidate.trial.set_reproducer(
        absl::StrCat("; ", absl::StrReplaceAll(header, {{"\n", "\n; "}}), "\n", built.text()));
  }

  void select(const Results &winners) {
    std::vector<std::pair<double, Demands>> standings;
    for (const Result &winner : winners)
      standings.emplace_back(estimateOf(winner), winner.candidate->demands());
    const std::vector<std::size_t> best = selectBest(standings, context_.goals.minGain);

    // A tie goes to what does best at shorter trip counts, then to the smaller code.
    Candidates tied;
    for (const std::size_t index : best)
      tied.push_back(winners[index].candidate);
    std::map<unsigned, SizeSweep> sweeps;
    const auto sweepOf = [&](unsigned loop) -> const SizeSweep & {
      const auto [sweep, isNew] = sweeps.try_emplace(loop, context_, loop);
      if (isNew)
        sweep->second.run(tied);
      return sweep->second;
    };
    const SizeSweep &lead = sweepOf(tied[0]->trial.loop());
    std::size_t chosen = 0;
    for (std::size_t index = 1; index < tied.size(); ++index) {
      const double ratio = lead.whenShorter(index) / lead.whenShorter(chosen);
      if (!tied[index]->measured())
        continue;
      if (!tied[chosen]->measured() || ratio * tiedAbove > 1 ||
          (ratio > tiedAbove && tied[index]->trial.code_bytes() < tied[chosen]->trial.code_bytes()))
        chosen = index;
    }

    const Candidate &winner = *tied[chosen];
    for (const v1::LoopHint &each : winner.variant().hints())
      sweepOf(each.loop());
    if (!winner.measured())
      return;
    context_.goals.log(Stage::Measure, "selected of ", tied.size(), " that tie: ", nameOf(winner.variant()));
    if (winners[best[chosen]].judgement.neverAlone)
      notes.emplace_back(
          "another thread used the core all the time; on a core of its own the gain may differ");
    for (v1::Series &series : samples)
      series.set_winner(series.name() == nameOf(winner.variant()));
    for (const v1::LoopHint &each : winner.variant().hints()) {
      v1::Verdict &verdict = verdicts[each.loop()];
      const Hint hint = decode(each.hint());
      verdict.set_kind(v1::Verdict::FASTER);
      *verdict.mutable_annotation() = annotate(hint);
      *verdict.mutable_effect() = winner.trial.effects(static_cast<int>(each.loop()));
      *verdict.mutable_measurement() = winners[best[chosen]].measurement();
      verdict.mutable_classes()->set_reassoc(std::ranges::count(winner.built.reordered_loops(), each.loop()) >
                                             0);
      verdict.mutable_classes()->set_ivdep(context_.assertsIvdep(each));
      const SizeSweep &sweep = sweepOf(each.loop());
      sweep.report(chosen, verdict);
      if (!sweep.complete())
        trials_.noteCutShort();
    }
  }

  void explainLoss(const Results &results, const Nominees &nominees) {
    const Result *best = nullptr;
    for (const Result &result : results)
      if (!result.candidate->isAdvice() && (!best || estimateOf(result) > estimateOf(*best)))
        best = &result;
    if (!best || (best->judgement.wins && best->candidate->measured()))
      return;
    reasonLoop = best->candidate->trial.loop();
    const Speedup &speedup = best->judgement.speedup;
    const std::string name = nameOf(best->candidate->variant());
    if (best->judgement.wins)
      reason = "the faster hints failed their checks";
    else if (context_.workloads.size() > 1 &&
             (best->candidate == nominees.tradeOff || !best->judgement.slowerOn.empty()))
      reason = describeTradeOff(context_, *best);
    else if (!best->judgement.slowerOn.empty() && speedup.estimate > 1 + context_.goals.minGain)
      reason = absl::StrCat(name, " is slower on ", best->judgement.slowerOn);
    else
      reason =
          absl::StrFormat("no hint is sure to gain %.3g%%: the best, %s, measured %.2fx (%.2f to %.2f)",
                          100 * context_.goals.minGain, name, speedup.estimate, speedup.low, speedup.high);
  }

  const TuningContext &context_;
  Trials &trials_;
};

} // namespace

double Decision::secondsFor(const TuningContext &context) {
  constexpr std::size_t usualVariants = 4;
  const double call = context.workloads[0].report().nanoseconds_per_call() * 1e-9;
  // The check and the size sweep take some hundred calls and a fixed part, and the rebuild two compiles.
  return 0.15 + (2 * context.openSeconds) + Experiment::secondsFor(context, usualVariants) + (500 * call);
}

Decision decide(const TuningContext &context, Trials &trials, const Nominees &nominees) {
  return Decider(context, trials).run(nominees);
}

} // namespace looptune
