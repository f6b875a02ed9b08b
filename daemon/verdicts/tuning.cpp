#include "daemon/verdicts/tuning.h"

#include "daemon/measure/decision.h"
#include "daemon/search/moves/guards.h"
#include "daemon/search/moves/schedules.h"
#include "daemon/session/long_calls.h"
#include "daemon/verdicts/reasons.h"
#include "passes/hint/spelling.h"
#include "proto/failure.h"
#include "proto/reasons.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_format.h>

namespace looptune {
namespace {

constexpr const char *outOfBudget = "the budget ran out first; ask again to go on, or raise --budget";

void listLoops(const wire::Function &function, const wire::Study *study, v1::FunctionReport &report) {
  report.clear_loops();
  report.set_layout(function.layout());
  std::map<unsigned, unsigned> within;
  for (int outer = 0; study && outer < study->loops_size(); ++outer)
    for (const unsigned inner : study->loops(outer).children())
      within.emplace(inner, outer);
  for (const unsigned id : function.selected()) {
    const int index = static_cast<int>(id);
    v1::Loop &loop = *report.add_loops()->mutable_loop() = function.loops(index);
    if (loop.has_parent() || within.contains(id))
      loop.set_within(loop.has_parent() ? loop.parent() : within[id]);
    if (!study)
      continue;
    *loop.mutable_by_default() = study->baseline().trial().effects(index);
    if (study->loops(index).has_model())
      *loop.mutable_model() = study->loops(index).model();
  }
}

void conclude(v1::LoopReport &loop, v1::Verdict::Kind kind, const std::string &reason) {
  loop.mutable_verdict()->set_kind(kind);
  loop.mutable_verdict()->set_reason(reason);
}

/// The loops that have no verdict yet.
std::vector<v1::LoopReport *> undecided(v1::FunctionReport &report) {
  std::vector<v1::LoopReport *> loops;
  for (v1::LoopReport &loop : *report.mutable_loops())
    if (loop.verdict().kind() == v1::Verdict::KIND_UNSPECIFIED)
      loops.push_back(&loop);
  return loops;
}

void concludeRest(v1::FunctionReport &report, v1::Verdict::Kind kind, const std::string &reason) {
  for (v1::LoopReport *loop : undecided(report))
    conclude(*loop, kind, reason);
}

void traceModel(const TuningContext &context, unsigned id, double share) {
  const LoopFacts loop = context.spaceOf(id).loop;
  const auto tell = [&](const auto &...parts) {
    context.goals.log(Stage::Model, "loop ", id, ": ", parts...);
  };
  tell("line ", context.function.loops(static_cast<int>(id)).place().line(), ", ", std::lround(100 * share),
       "% of the work, ", loop.instructions, " instructions, natural width ", loop.naturalWidth(),
       ", LLVM's width ", std::max(loop.width, 1U));
  for (const std::string &obstacle : context.byDefault(id).obstacles())
    tell(loop.blocked ? "a forced width may not overcome this: " : "a forced width overcomes this: ",
         obstacle);
  if (!loop.mayVectorize())
    tell("no width is tried, since ", !loop.innermost       ? "it is an outer loop"
                                      : loop.hasSerialChain ? "each iteration needs the one before"
                                                            : "that would reorder floating point");
  if (!context.model(id).guard_obstacle().empty())
    tell("no guard is possible: ", context.model(id).guard_obstacle());
  if (!context.model(id).nest_obstacle().empty())
    tell("its iterations cannot be lanes, since ", context.model(id).nest_obstacle());
  for (const std::string &guard : context.model(id).guards())
    tell("a guard could test ", guard);
  if (const std::string refusal = context.ivdepRefusal(id); loop.innermost && !refusal.empty())
    tell("ivdep is refused: ", refusal);
}

/// Gives their verdicts to the loops that the workloads show not to be worth a search, and returns the
/// others.
std::vector<unsigned> worthSearching(const TuningContext &context, v1::FunctionReport &report) {
  if (!std::ranges::all_of(context.workloads, &wire::Prepared::repeatable))
    concludeRest(report, v1::Verdict::NOT_TUNABLE,
                 "two calls on one input give different results, so no variant can be checked; if it keeps "
                 "memory that it allocates in a global, let the caller pass the buffer");
  const std::vector<double> shares = workShares(context);
  // Instructions are a poor measure of time, so the bar is well below the least gain.
  const double leastShare = context.goals.exhaustive ? 0 : context.goals.minGain / 2;
  std::vector<unsigned> loops;
  for (v1::LoopReport *loop : undecided(report)) {
    const unsigned id = loop->loop().id();
    traceModel(context, id, shares[id]);
    loop->mutable_loop()->set_share(shares[id]);
    if (context.tripCount(id) <= 1)
      conclude(*loop, v1::Verdict::NOT_TUNABLE,
               absl::StrCat(
                   "on these inputs the loop ", context.tripCount(id) == 0 ? "never runs" : "does not repeat",
                   context.goals.workloads[0].has_recording() ? "" : "; set what leads to it with --arg"));
    else if (shares[id] < leastShare && context.goals.tries.empty())
      conclude(*loop, v1::Verdict::KEEP_DEFAULT,
               absl::StrFormat("it does only about %.1f%% of the function's work", 100 * shares[id]));
    else
      loops.push_back(id);
  }
  return loops;
}

std::optional<TuningContext> openInTime(Runner &runner, const wire::Function &function, const Goals &goals,
                                        const Deadline &deadline, bool toRun = true) {
  try {
    if (!deadline.passed())
      return TuningContext::open(runner, function, goals, deadline, toRun);
  } catch (const Failure &failure) {
    if (failure.code() != v1::Error::TIMED_OUT)
      throw;
  }
  return std::nullopt;
}

/// Makes the workloads. False if the budget was too small to tell a slow function from an endless one.
bool prepare(TuningContext &context) {
  constexpr double patience = 2;
  const bool sizesGiven = context.goals.workloads[0].ByteSizeLong() > 0;
  const double left = 0.6 * context.deadline.left() / static_cast<double>(context.goals.workloads.size());
  const double seconds = sizesGiven ? left : std::min(left, patience);
  try {
    prepareShortening(context, seconds);
  } catch (const Failure &failure) {
    if (failure.code() != v1::Error::TIMED_OUT || seconds > patience / 4)
      throw;
    return false;
  }
  return true;
}

/// What the search and the experiment need at the least, up to what a user would wait for unasked.
double secondsNeeded(const TuningContext &context) {
  constexpr double compiling = 4;
  constexpr double calls = 50;
  constexpr double longest = 60;
  return std::min(compiling + (calls * context.longestCall()), longest);
}

/// A large gain is not given up because its checks take a little longer than was foreseen.
double secondsOfGrace(const TuningContext &context, const Nominees &nominees) {
  constexpr double leastGrace = 10;
  const double grace = std::max(leastGrace, 2 * secondsNeeded(context));
  constexpr double largeGain = 1.5;
  const auto gainsMuch = [](const Candidates &best) { return !best.empty() && best[0]->score() > largeGain; };
  return gainsMuch(nominees.finalists) || gainsMuch(nominees.guarded) ? grace : 0;
}

/// Why the loop's hints were refused, if all were.
std::optional<std::string> refusalOf(unsigned loop, Trials &trials) {
  std::optional<std::string> reason;
  for (const Candidate &candidate : trials.all())
    if (candidate.trial.loop() == loop && !candidate.isAdvice()) {
      if (candidate.measured())
        return std::nullopt;
      if (candidate.trial.outcome() == v1::Trial::REFUSED && !candidate.trial.effects().empty())
        reason = "no hint is safe: " + candidate.trial.detail();
    }
  return reason;
}

/// What went wrong with the tuning itself comes first.
void addReasons(const TuningContext &context, const Decision &decision, Trials &trials,
                v1::LoopReport &loop) {
  v1::Verdict &verdict = *loop.mutable_verdict();
  if (decision.noisy)
    *verdict.add_reasons() =
        makeReason(reason_code::noisy, "the machine was too noisy to tell", "tune again when it is quieter");
  else if (trials.cutShort())
    *verdict.add_reasons() = makeReason(reason_code::budget, "the budget ran out before the search ended",
                                        "tune again to go on, or raise --budget");
  else if (decision.reasonLoop == loop.loop().id() && context.workloads.size() > 1)
    *verdict.add_reasons() = makeReason(reason_code::tradeOff, decision.reason);
  for (v1::Reason &reason : reasonsFor(context, loop.loop().id(), trials))
    *verdict.add_reasons() = std::move(reason);
}

/// A program may yet drop a winner, and its report must not then blame what a guard or a permission lifts.
void keepWhatRemains(const std::vector<v1::Reason> &remaining, v1::LoopModel &model) {
  auto &reasons = *model.mutable_reasons();
  const auto isLifted = [&](const v1::Reason &each) {
    return std::ranges::count(remaining, each.code(), &v1::Reason::code) == 0;
  };
  reasons.erase(std::remove_if(reasons.begin(), reasons.end(), isLifted), reasons.end());
}

void recordDecision(const TuningContext &context, const Decision &decision, Trials &trials,
                    v1::FunctionReport &report) {
  const std::string usual =
      trials.cutShort() ? outOfBudget
                        : absl::StrFormat("no %s gains %.3g%%", decision.forLock.empty() ? "hint" : "pragma",
                                          100 * context.goals.minGain);
  for (v1::LoopReport *loop : undecided(report)) {
    const unsigned id = loop->loop().id();
    if (const auto won = decision.verdicts.find(id); won != decision.verdicts.end())
      *loop->mutable_verdict() = won->second;
    else
      conclude(*loop, v1::Verdict::KEEP_DEFAULT,
               decision.reason.empty() || decision.reasonLoop.value_or(id) != id
                   ? refusalOf(id, trials).value_or(usual)
                   : decision.reason);
    if (const auto won = decision.forLock.find(id); won != decision.forLock.end()) {
      *loop->mutable_for_lock() = won->second;
    } else if (!decision.verdicts.empty() || !decision.forLock.empty()) {
      loop->mutable_for_lock()->set_kind(v1::Verdict::KEEP_DEFAULT);
      loop->mutable_for_lock()->set_reason(decision.lockReason);
    }
    if (!hasWinner(*loop))
      addReasons(context, decision, trials, *loop);
    else if (loop->loop().has_model())
      keepWhatRemains(reasonsFor(context, id, trials), *loop->mutable_loop()->mutable_model());
    for (const Experiment::Result &result : decision.advice)
      if (result.candidate->trial.loop() == id)
        *loop->mutable_verdict()->add_advice() = adviceFrom(context, result);
    if (loop->loop().has_model())
      loop->mutable_loop()->mutable_model()->set_ivdep_refusal(context.ivdepRefusal(id));
  }
  report.mutable_samples()->Add(decision.samples.begin(), decision.samples.end());
  report.mutable_notes()->Add(decision.notes.begin(), decision.notes.end());
}

void addPlans(const TuningContext &context, v1::Loop &root) {
  Schedules schedules(context, root.id(), with({}, root.id(), toHint(generalGuardsOf(context, root.id()))));
  for (const auto &[hints, estimate] : schedules.bestOfEachShape(true)) {
    if (std::cmp_equal(root.model().plans_size(), context.goals.policy.plansPerWave))
      return;
    v1::LoopModel::Plan &plan = *root.mutable_model()->add_plans();
    for (const auto &[loop, hint] : hints)
      (*plan.mutable_clauses())[loop] = toClauses(hint);
    plan.set_cost(estimate.cost());
    *plan.mutable_lines() = estimate.lines();
  }
}

} // namespace

void tuneFunction(Runner &runner, const wire::Function &function, const Goals &goals, Deadline deadline,
                  const PhaseListener &onPhase, v1::FunctionReport &report) {
  const double budget = deadline.left();
  onPhase("compiling the default", 0);
  std::optional<TuningContext> opened = openInTime(runner, function, goals, deadline);
  if (!opened) {
    listLoops(function, nullptr, report);
    concludeRest(report, v1::Verdict::KEEP_DEFAULT, outOfBudget);
    return;
  }
  TuningContext &context = *opened;
  listLoops(function, &context.study, report);
  for (v1::LoopReport &loop : *report.mutable_loops())
    if (const std::string &replacement = loop.loop().by_default().replaced_by(); !replacement.empty())
      conclude(loop, v1::Verdict::NOT_TUNABLE, "LLVM replaces the loop by " + replacement);
  report.set_settled(undecided(report).empty());
  if (report.settled())
    return;

  onPhase("making inputs", 0.1);
  if (deadline.passed() || !prepare(context)) {
    concludeRest(report, v1::Verdict::KEEP_DEFAULT, outOfBudget);
    return;
  }
  if (goals.mayTakeLonger)
    deadline = Deadline(std::max(deadline.left(), secondsNeeded(context)));
  for (const wire::Prepared &workload : context.workloads) {
    *report.add_workloads() = workload.report();
    for (const std::string &note : workload.notes())
      if (std::ranges::count(report.notes(), note) == 0)
        report.add_notes(note);
  }
  const std::vector<unsigned> loops = worthSearching(context, report);
  // A skip adds to the values that a nest depends on, so their ranks would not be those of the real build.
  if (goals.guards && !loops.empty() && context.skips.empty())
    context.survey();

  Trials trials(context, {report.trials().begin(), report.trials().end()});
  const absl::Cleanup keepTrials = [&] {
    report.clear_trials();
    for (const Candidate &candidate : trials.all())
      if (!candidate.measured() || candidate.score() > 0)
        *report.add_trials() = candidate.trial;
  };
  onPhase("searching", 0.2);
  // Time is kept back to decide, but the search gets at least the rest of these shares.
  constexpr double contentionShare = 0.15;
  constexpr double decisionShare = 0.6;
  const double reserve = std::min(Decision::secondsFor(context) +
                                      std::min(Racer::contentionSeconds, contentionShare * deadline.left()),
                                  decisionShare * deadline.left());
  const Nominees nominees = nominate(context, trials, loops, reserve);
  onPhase("confirming", 0.75);
  if (goals.mayTakeLonger)
    deadline = Deadline(deadline.left() + secondsOfGrace(context, nominees));
  const Decision decision = decide(context, trials, nominees);
  recordDecision(context, decision, trials, report);
  for (v1::Rate &rate : ratesOf(context))
    *report.add_rates() = std::move(rate);
  report.set_noisy(decision.noisy);
  const bool complete = !trials.cutShort() && !decision.noisy;
  report.set_settled(complete && !decision.shortened);
  if (complete && decision.shortened)
    report.set_limited_to_seconds(budget);
}

void explainFunction(Runner &runner, const wire::Function &function, bool withPlans, const Deadline &deadline,
                     v1::FunctionReport &report) {
  const Goals goals((v1::TuneRequest()));
  const std::optional<TuningContext> opened = openInTime(runner, function, goals, deadline, false);
  if (!opened)
    throw Failure(v1::Error::TIMED_OUT, "the budget ran out before its loops were described; raise --budget");
  const TuningContext &context = *opened;
  listLoops(function, &context.study, report);
  const std::multimap<unsigned, std::string> suggestions = suggestionsFor(context);
  for (v1::LoopReport &loop : *report.mutable_loops())
    for (auto [next, end] = suggestions.equal_range(loop.loop().id()); next != end; ++next)
      loop.mutable_loop()->mutable_model()->add_suggestions(next->second);
  const std::vector<unsigned> roots =
      nestRoots(context, {function.selected().begin(), function.selected().end()});
  for (v1::LoopReport &loop : *report.mutable_loops())
    if (withPlans && std::ranges::count(roots, loop.loop().id()) > 0)
      addPlans(context, *loop.mutable_loop());
  if (deadline.passed())
    report.add_notes("the budget ran out, so what would help may be missing; raise --budget");
}

} // namespace looptune
