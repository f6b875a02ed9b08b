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

/// By their screening, since only one is going to be raced.
Candidate &simplestOfBest(const Candidates &finalists, double minGain) {
  std::vector<std::pair<double, Demands>> standings;
  for (const Candidate *each : finalists)
    standings.emplace_back(each->score(), each->demands());
  return *finalists[selectBest(standings, minGain).front()];
}

class Decider : Decision {
public:
  Decider(const TuningContext &context, Trials &trials) : context_(context), trials_(trials) {}

  Decision run(Nominees nominees) {
    if (context_.hasLongCalls() && !nominees.guarded.empty())
      nominees.guarded = limitedAhead(simplestOfBest(nominees.guarded, context_.goals.minGain));
    measure(nominees);
    return std::move(static_cast<Decision &>(*this));
  }

private:
  void measure(const Nominees &nominees) {
    Candidates variants = nominees.finalists;
    for (const Candidates *more : {&nominees.guarded, &nominees.advice})
      variants.insert(variants.end(), more->begin(), more->end());
    if (nominees.tradeOff)
      variants.push_back(nominees.tradeOff);
    dropUnaffordable(variants, nominees);
    Experiment experiment;
    const Results winners = confirm(variants, experiment);
    samples = std::move(experiment.samples);
    if (!experiment.ran || noisy)
      return;
    const Results forSource = thoseThat(&Candidate::fitsSource, winners);
    const Selection source =
        forSource.empty() ? Selection() : selectWinner(context_, trials_, forSource, false);
    noteSelected(source);
    verdicts = source.verdicts;
    if (const Results forLock = thoseThat(&Candidate::fitsLock, winners); !forLock.empty())
      selectForLock(forLock);

    if (!verdicts.empty())
      reason = othersSuffice;
    else if (!experiment.contentionUnchecked)
      explainLoss(experiment.results, nominees);
    // Advice asks for work, so it must beat what needs none. A flag's advice is for those who use no lock.
    const auto beats = [&](const Result &result, const std::map<unsigned, v1::Verdict> &won) {
      return won.empty() ||
             result.judgement.speedup.low >=
                 won.begin()->second.measurement().speedup().estimate() * (1 + context_.goals.minGain);
    };
    std::ranges::copy_if(winners, std::back_inserter(advice), [&](const Result &each) {
      return each.candidate->isAdvice() && beats(each, verdicts) &&
             (each.candidate->fitsLock() || beats(each, forLock));
    });
  }

  Candidate &withItsLimits(const Candidate &unlimited, const Selection &selection) {
    v1::Variant variant = unlimited.variant();
    for (const auto &[loop, limits] : selection.limits)
      variant = withLimits(context_, variant, loop, limits);
    context_.goals.log(Stage::Measure, "it may lose at other trip counts, so next comes ", nameOf(variant));
    Candidate &limited = trials_.candidateFor(variant, unlimited.trial.loop());
    limited.meanSpeedup = unlimited.meanSpeedup;
    return limited;
  }

  /// Long calls leave no time for a second experiment, so cliffs are sought before the first.
  Candidates limitedAhead(Candidate &candidate) {
    // A trial from the store is not built yet. The experiment and the checks must have their time.
    if (candidate.byWorkload.empty() || context_.deadline.left() < Decision::secondsFor(context_) / 2)
      return {&candidate};
    Results screened{{.candidate = &candidate}};
    for (const double speedup : candidate.byWorkload)
      screened[0].judgement.byWorkload.push_back({speedup});
    const Selection selection = selectWinner(context_, trials_, screened, true);
    if (!selection.winner)
      return {};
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
           Experiment::leastSecondsFor(context_, variants) >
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
    shortened |= experiment.ran && experiment.shortened;
    if (!experiment.ran || experiment.contentionUnchecked)
      trials_.noteCutShort();
    if (experiment.noise) {
      noisy = true;
      reason = absl::StrFormat(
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
    if (selection.winner->judgement.neverAlone && std::ranges::count(notes, shared) == 0)
      notes.emplace_back(shared);
    for (v1::Series &series : samples)
      series.set_winner(series.winner() || series.name() == nameOf(selection.winner->candidate->variant()));
  }

  /// A winner with a cliff goes into a lock only behind a test of its trip counts, and must win again so.
  void selectForLock(const Results &winners) {
    Selection selection = selectWinner(context_, trials_, winners, context_.goals.guards);
    Results limited;
    if (selection.winner && !selection.limits.empty()) {
      const Candidate &unlimited = *selection.winner->candidate;
      Candidate &candidate = withItsLimits(unlimited, selection);
      Experiment again;
      limited = confirm({&candidate}, again);
      // A cliff that only one of two sweeps shows is in the report, but does not cost the whole win.
      if (again.ran || &unlimited != sweptAhead_)
        selection = limited.empty() ? Selection() : selectWinner(context_, trials_, limited, true);
      lockReason = absl::StrCat(
          nameOf(unlimited.variant()), " may lose at other trip counts, and with a test of those ",
          candidate.measured() || candidate.trial.detail().empty() ? "it is not sure to gain"
                                                                   : "it fails: " + candidate.trial.detail());
    }
    if (!selection.winner)
      return;
    noteSelected(selection);
    lockReason = othersSuffice;
    forLock = std::move(selection.verdicts);
    describeGuards(context_, *selection.winner->candidate, forLock);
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
        notes.push_back(absl::StrCat(nameOf(candidate.variant()), " is disqualified: ", checked.detail()));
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
      if ((forLock.empty() ? !result.candidate->isAdvice() : result.candidate->fitsSource()) &&
          (!best || estimateOf(result) > estimateOf(*best)))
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
  /// The finalist that has its limits already.
  Candidate *sweptAhead_ = nullptr;
};

} // namespace

double Decision::secondsFor(const TuningContext &context) {
  constexpr std::size_t usualVariants = 4;
  const double call = context.workloads[0].report().nanoseconds_per_call() * 1e-9;
  // The check and the size sweep take some hundred calls and a fixed part, and the rebuild two compiles. Long
  // calls are checked and swept at a smaller size, loop by loop.
  const double perLoop = 0.3 * std::max(context.function.selected_size(), 3);
  // Exploring traces some hundred inputs, and ends early if that takes long.
  const double exploring =
      context.goals.workloads[0].has_recording() ? 0 : std::min(0.05 + (1000 * call), 0.3);
  const double once = 0.15 + exploring + (2 * context.openSeconds) +
                      Experiment::secondsFor(context, usualVariants) +
                      std::min(500 * call, perLoop + (5 * call));
  // A winner with a cliff goes through all that again, alone.
  constexpr double withLimits = 1.8;
  return once * (context.goals.guards && !context.hasLongCalls() ? withLimits : 1);
}

Decision decide(const TuningContext &context, Trials &trials, const Nominees &nominees) {
  return Decider(context, trials).run(nominees);
}

} // namespace looptune
