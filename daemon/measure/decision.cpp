#include "daemon/measure/decision.h"

#include "daemon/measure/selection.h"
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
constexpr double checkShare = 0.85;

constexpr const char *othersSuffice = "no hint here adds to those on the function's other loops";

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

/// Takes out the one that would be selected if its screening were confirmed.
Candidate &takeSimplestOfBest(Candidates &finalists, double minGain) {
  std::vector<std::pair<double, Demands>> standings;
  for (const Candidate *each : finalists)
    standings.emplace_back(each->score(), each->demands());
  Candidate *chosen = finalists[selectBest(standings, minGain).front()];
  std::erase(finalists, chosen);
  return *chosen;
}

class Decider {
public:
  Decider(const TuningContext &context, Trials &trials, Decision &decision)
      : context_(context), trials_(trials), decision_(decision) {}

  void run(Nominees nominees) {
    // A guarded variant takes long to compile and to check, so the others only stand in if it does not win.
    Candidates standIns = std::move(nominees.guarded);
    nominees.guarded = nextGuarded(standIns);
    Candidates variants = nominees.finalists;
    for (const Candidates *more : {&nominees.guarded, &nominees.advice})
      variants.insert(variants.end(), more->begin(), more->end());
    if (nominees.tradeOff)
      variants.push_back(nominees.tradeOff);
    dropUnaffordable(variants, nominees);
    Experiment experiment;
    Results winners = confirm(variants, experiment);
    const auto isGuardedWinner = [](const Result &each) { return isGuarded(each.candidate->variant()); };
    while (!decision_.noisy && !trials_.cutShort() && std::ranges::none_of(winners, isGuardedWinner) &&
           !standIns.empty() && standIns[0]->score() > context_.goals.policy.clearGain) {
      Experiment again;
      std::ranges::copy(confirm(nextGuarded(standIns), again), std::back_inserter(winners));
      if (!experiment.confirmation.ran)
        experiment = std::move(again);
    }
    decision_.samples = std::move(experiment.samples);
    if (!experiment.confirmation.ran || decision_.noisy)
      return;
    const Results forSource = thoseThat(&Candidate::fitsSource, winners);
    const Selection source =
        forSource.empty() ? Selection() : selectWinner(context_, trials_, forSource, false);
    noteSelected(source);
    decision_.verdicts = source.verdicts;
    if (const Results lockable = thoseThat(&Candidate::fitsLock, winners); !lockable.empty())
      selectForLock(lockable);

    if (!decision_.verdicts.empty())
      decision_.reason = othersSuffice;
    else if (!experiment.confirmation.contentionUnchecked)
      explainLoss(experiment.results, nominees);
    // Advice asks for work, so it must beat what needs none. A flag's advice is for those who use no lock.
    const auto beats = [&](const Result &result, const std::map<unsigned, v1::Verdict> &won) {
      return won.empty() ||
             result.judgement.speedup.low >=
                 won.begin()->second.measurement().speedup().estimate() * (1 + context_.goals.minGain);
    };
    std::ranges::copy_if(winners, std::back_inserter(decision_.advice), [&](const Result &each) {
      return each.candidate->isAdvice() && beats(each, decision_.verdicts) &&
             (each.candidate->fitsLock() || beats(each, decision_.forLock));
    });
  }

private:
  Candidate &withItsLimits(const Candidate &unlimited, const Selection &selection) {
    v1::Variant variant = unlimited.variant();
    for (const auto &[loop, limits] : selection.limits)
      variant = withLimits(context_, variant, loop, limits);
    context_.goals.log(Stage::Measure, "it may lose at other trip counts, so next comes ", nameOf(variant));
    Candidate &limited = trials_.candidateFor(variant, unlimited.trial.loop());
    limited.meanSpeedup = unlimited.meanSpeedup;
    return limited;
  }

  /// The best of the finalists, if there is one. Its cliffs are sought now, which spares a second experiment.
  Candidates nextGuarded(Candidates &finalists) {
    if (finalists.empty())
      return {};
    Candidate &candidate = takeSimplestOfBest(finalists, context_.goals.minGain);
    // A trial from the store is not built yet. The experiment and the checks must have their time.
    if (candidate.byWorkload.empty() || candidate.score() < context_.goals.policy.clearGain ||
        context_.deadline.left() < Decision::secondsFor(context_) / 2)
      return {&candidate};
    Results screened{{{}, &candidate}};
    for (const double speedup : candidate.byWorkload)
      screened[0].judgement.byWorkload.push_back({speedup});
    const Selection selection = selectWinner(context_, trials_, screened, true);
    if (!selection.winner)
      return nextGuarded(finalists);
    Candidate *limited = selection.limits.empty() ? &candidate : &withItsLimits(candidate, selection);
    sweptAhead_ = selection.sweptFully ? limited : nullptr;
    return {limited};
  }

  /// An experiment on fewer variants is better than none. Advice goes first, and the best of each kind last.
  void dropUnaffordable(Candidates &variants, const Nominees &nominees) {
    const auto worth = [&](const Candidate *each) {
      const auto leads = [&](const Candidates &list) { return !list.empty() && list[0] == each; };
      return std::tuple(leads(nominees.finalists) || leads(nominees.guarded), !each->isAdvice(),
                        each->meanSpeedup);
    };
    while (variants.size() > 1 &&
           Experiment::secondsFor(context_, variants, true) >
               experimentShare * (context_.deadline.left() - (2 * context_.openSeconds))) {
      variants.erase(std::ranges::min_element(variants, {}, worth));
      trials_.noteCutShort();
    }
  }

  static Results thoseThat(bool (Candidate::*holds)() const, Results results) {
    std::erase_if(results, [&](const Result &each) {
      return !(each.candidate->*holds)() || !each.candidate->measured();
    });
    return results;
  }

  /// Builds the variants exactly and races them. Returns those that win and pass their checks.
  Results confirm(Candidates variants, Experiment &experiment) {
    if (!variants.empty())
      trials_.rebuildExactly(variants, context_.deadline.left() * rebuildShare);
    if (variants.empty())
      return {};
    experiment = runExperiment(context_, variants, experimentShare * context_.deadline.left());
    decision_.shortened |= experiment.confirmation.ran && experiment.confirmation.shortened;
    if (!experiment.confirmation.ran || experiment.confirmation.contentionUnchecked)
      trials_.noteCutShort();
    if (experiment.noise) {
      decision_.noisy = true;
      decision_.reason = absl::StrFormat(
          "the machine was too noisy to tell: a second copy of the default measured %.2fx; ask "
          "again when it is quieter",
          *experiment.noise);
      return {};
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
    return winners;
  }

  void noteSelected(const Selection &selection) {
    constexpr const char *shared =
        "another thread used the core all the time; on a core of its own the gain may differ";
    if (!selection.winner)
      return;
    if (selection.winner->judgement.neverAlone && std::ranges::count(decision_.notes, shared) == 0)
      decision_.notes.emplace_back(shared);
    for (v1::Series &series : decision_.samples)
      series.set_winner(series.winner() || series.name() == nameOf(selection.winner->candidate->variant()));
  }

  /// A winner with a cliff goes into a lock only behind a test of its trip counts, and is measured again with
  /// that guard.
  void selectForLock(const Results &winners) {
    Selection selection = selectWinner(context_, trials_, winners, context_.goals.guards);
    Results limited;
    if (selection.winner && !selection.limits.empty()) {
      const Candidate &unlimited = *selection.winner->candidate;
      Candidate &candidate = withItsLimits(unlimited, selection);
      Experiment again;
      limited = confirm({&candidate}, again);
      // A cliff that only one of two sweeps shows is in the report, but does not cost the whole win.
      if (again.confirmation.ran || &unlimited != sweptAhead_)
        selection = limited.empty() ? Selection() : selectWinner(context_, trials_, limited, true);
      decision_.lockReason = absl::StrCat(
          nameOf(unlimited.variant()), " may lose at other trip counts, and with a test of those ",
          candidate.measured() || candidate.trial.detail().empty() ? "it is not sure to gain"
                                                                   : "it fails: " + candidate.trial.detail());
    }
    if (!selection.winner)
      return;
    noteSelected(selection);
    decision_.lockReason = othersSuffice;
    decision_.forLock = std::move(selection.verdicts);
    describeGuards(context_, *selection.winner->candidate, decision_.forLock);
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
        result.branches.add(checks, checked);
        context_.goals.log(Stage::Verify, nameOf(result.candidate->variant()), " on workload ", workload,
                           ": ",
                           checked.outcome() == v1::Trial::MEASURED
                               ? absl::StrCat("the largest error is ", checked.largest_error())
                               : checked.detail());
        if (checked.outcome() == v1::Trial::MEASURED)
          continue;
        Candidate &candidate = *result.candidate;
        candidate.disqualify(checked.outcome(), checked.detail());
        decision_.notes.push_back(
            absl::StrCat(nameOf(candidate.variant()), " is disqualified: ", checked.detail()));
        // LLVM promises neither the bits of a reordered sum nor the floating-point flags.
        if (checked.outcome() != v1::Trial::OVER_TOLERANCE && checked.outcome() != v1::Trial::REFUSED)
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

  void explainLoss(const Results &results, const Nominees &nominees) {
    const Result *best = nullptr;
    for (const Result &result : results)
      if ((decision_.forLock.empty() ? !result.candidate->isAdvice() : result.candidate->fitsSource()) &&
          (!best || estimateOf(result) > estimateOf(*best)))
        best = &result;
    if (!best || (best->judgement.wins && best->candidate->measured()))
      return;
    decision_.reasonLoop = best->candidate->trial.loop();
    const Speedup &speedup = best->judgement.speedup;
    const std::string name = nameOf(best->candidate->variant());
    if (best->judgement.wins)
      decision_.reason = "the faster hints failed their checks";
    else if (context_.workloads.size() > 1 &&
             (best->candidate == nominees.tradeOff || !best->judgement.slowerOn.empty()))
      decision_.reason = describeTradeOff(context_, *best);
    else if (!best->judgement.slowerOn.empty() && speedup.estimate > 1 + context_.goals.minGain)
      decision_.reason = absl::StrCat(name, " is slower on ", best->judgement.slowerOn);
    else
      decision_.reason =
          absl::StrFormat("no hint is sure to gain %.3g%%: the best, %s, measured %.2fx (%.2f to %.2f)",
                          100 * context_.goals.minGain, name, speedup.estimate, speedup.low, speedup.high);
  }

  const TuningContext &context_;
  Trials &trials_;
  Decision &decision_;
  /// The finalist that has its limits already.
  Candidate *sweptAhead_ = nullptr;
};

} // namespace

double Decision::secondsFor(const TuningContext &context) {
  const double call = context.workloads[0].report().nanoseconds_per_call() * 1e-9;
  // Three variants are usual, and where calls are long enough to matter, so is a large gain.
  Candidate usual{.meanSpeedup = 6};
  const double racing = Experiment::secondsFor(context, Candidates(3, &usual), false);
  const double rebuilding = 2 * context.openSeconds;
  // The check and the size sweep take some hundred calls, or else run at a smaller size, loop by loop.
  const double checking =
      0.15 + std::min(500 * call, (0.3 * std::max(context.function.selected_size(), 3)) + (5 * call));
  // Exploring traces some hundred inputs, and ends early if that takes long.
  const double exploring =
      context.goals.workloads[0].has_recording() ? 0 : std::min(0.05 + (1000 * call), 0.3);
  const double once = rebuilding + racing + checking + exploring;
  // A pragma with a cliff goes through all that again for the lock, alone.
  constexpr double mostSecondsAgain = 0.8;
  return once + (context.goals.guards ? std::min(once, mostSecondsAgain) : 0);
}

Decision decide(const TuningContext &context, Trials &trials, const Nominees &nominees) {
  Decision decision;
  Decider(context, trials, decision).run(nominees);
  return decision;
}

} // namespace looptune
