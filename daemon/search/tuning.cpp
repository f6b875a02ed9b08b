#include "daemon/search/tuning.h"

#include "daemon/search/advice.h"
#include "daemon/search/decision.h"
#include "daemon/search/suggestions.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"
#include "proto/verdicts.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace looptune {
namespace {

constexpr const char *outOfBudget = "the budget ran out first; ask again to go on, or raise --budget";

void listLoops(const wire::Function &function, const wire::Study *study, v1::FunctionReport &report) {
  report.clear_loops();
  for (const unsigned id : function.selected()) {
    const int index = static_cast<int>(id);
    v1::Loop &loop = *report.add_loops()->mutable_loop() = function.loops(index);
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

/// Gives their verdicts to the loops that the workloads show not to be worth a search, and returns the
/// others.
std::vector<unsigned> worthSearching(const Subject &subject, v1::FunctionReport &report) {
  if (!std::ranges::all_of(subject.workloads, &wire::Prepared::repeatable))
    concludeRest(report, v1::Verdict::NOT_TUNABLE,
                 "two calls on one input give different results, so no variant can be checked; if it returns "
                 "memory that it allocates, let the caller pass the buffer");
  const std::vector<double> shares = workShares(subject);
  std::vector<unsigned> loops;
  for (v1::LoopReport *loop : undecided(report)) {
    const unsigned id = loop->loop().id();
    if (subject.tripCount(id) <= 1)
      conclude(*loop, v1::Verdict::NOT_TUNABLE,
               absl::StrCat(
                   "on these inputs the loop ", subject.tripCount(id) == 0 ? "never runs" : "does not repeat",
                   subject.goals.workloads[0].has_recording() ? "" : "; set what leads to it with --arg"));
    else if (shares[id] < leastShare(subject.goals) && subject.goals.tries.empty())
      conclude(*loop, v1::Verdict::KEEP_DEFAULT,
               absl::StrFormat("it does only about %.1f%% of the function's work", 100 * shares[id]));
    else
      loops.push_back(id);
  }
  return loops;
}

std::optional<Subject> openInTime(Runner &runner, const wire::Function &function, const Goals &goals,
                                  const Deadline &deadline) {
  try {
    if (!deadline.passed())
      return std::optional<Subject>(std::in_place, runner, function, goals, deadline);
  } catch (const Failure &failure) {
    if (failure.code() != v1::Error::TIMED_OUT)
      throw;
  }
  return std::nullopt;
}

/// False if the budget was too small to tell a slow function from one that never returns.
bool prepare(Subject &subject) {
  constexpr double patience = 2;
  const bool sizesGiven = subject.goals.workloads[0].ByteSizeLong() > 0;
  const double left = 0.6 * subject.deadline.left() / static_cast<double>(subject.goals.workloads.size());
  const double seconds = sizesGiven ? left : std::min(left, patience);
  try {
    subject.prepare(seconds);
  } catch (const Failure &failure) {
    if (failure.code() != v1::Error::TIMED_OUT || seconds > patience / 4)
      throw;
    return false;
  }
  return true;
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

void recordDecision(const Subject &subject, const Decision &decision, Trials &trials,
                    v1::FunctionReport &report) {
  const std::string usual =
      trials.cutShort() ? outOfBudget : absl::StrFormat("no hint gains %.3g%%", 100 * subject.goals.minGain);
  for (v1::LoopReport *loop : undecided(report)) {
    const unsigned id = loop->loop().id();
    if (const auto won = decision.verdicts.find(id); won != decision.verdicts.end())
      *loop->mutable_verdict() = won->second;
    else
      conclude(*loop, v1::Verdict::KEEP_DEFAULT,
               decision.reason.empty() || decision.reasonLoop.value_or(id) != id
                   ? refusalOf(id, trials).value_or(usual)
                   : decision.reason);
    for (const Experiment::Result &result : decision.advice)
      if (result.candidate->trial.loop() == id)
        *loop->mutable_verdict()->add_advice() = adviceFrom(subject, result);
    if (loop->loop().has_model())
      loop->mutable_loop()->mutable_model()->set_ivdep_refusal(subject.ivdepRefusal(id));
  }
  report.mutable_samples()->Add(decision.samples.begin(), decision.samples.end());
  report.mutable_notes()->Add(decision.notes.begin(), decision.notes.end());
}

/// The blocks that LLVM's own comments place in a loop; all the code if there are none.
std::string loopsOnly(const std::string &assembly) {
  std::string all;
  std::string loops;
  std::string block;
  bool inLoop = false;
  const auto flush = [&] {
    all += block;
    loops += inLoop ? block : "";
    block.clear();
    inLoop = false;
  };
  for (const absl::string_view line : absl::StrSplit(assembly, '\n', absl::SkipWhitespace())) {
    const bool label = absl::StartsWith(line, ".LBB") || absl::StartsWith(line, "# %bb");
    if (label || absl::StartsWith(line, ".Lfunc_end"))
      flush();
    inLoop |= absl::StrContains(line, "Loop Header") || absl::StrContains(line, "in Loop:");
    const absl::string_view code = absl::StripTrailingAsciiWhitespace(line.substr(0, line.find('#')));
    if (!code.empty() && (label || (absl::StartsWith(code, "\t") && !absl::StartsWith(code, "\t."))))
      absl::StrAppend(&block, code, "\n");
  }
  flush();
  return loops.empty() ? all : loops;
}

} // namespace

void tuneFunction(Runner &runner, const wire::Function &function, const Goals &goals,
                  const Deadline &deadline, const PhaseListener &onPhase, v1::FunctionReport &report) {
  const double budget = deadline.left();
  onPhase("compiling the default", 0);
  std::optional<Subject> opened = openInTime(runner, function, goals, deadline);
  if (!opened) {
    listLoops(function, nullptr, report);
    concludeRest(report, v1::Verdict::KEEP_DEFAULT, outOfBudget);
    return;
  }
  Subject &subject = *opened;
  listLoops(function, &subject.study, report);
  for (v1::LoopReport &loop : *report.mutable_loops())
    if (const std::string &replacement = loop.loop().by_default().replaced_by(); !replacement.empty())
      conclude(loop, v1::Verdict::NOT_TUNABLE, "LLVM replaces the loop by " + replacement);
  report.set_settled(undecided(report).empty());
  if (report.settled())
    return;

  onPhase("making inputs", 0.1);
  if (deadline.passed() || !prepare(subject)) {
    concludeRest(report, v1::Verdict::KEEP_DEFAULT, outOfBudget);
    return;
  }
  for (const wire::Prepared &workload : subject.workloads) {
    *report.add_workloads() = workload.report();
    for (const std::string &note : workload.notes())
      if (std::ranges::count(report.notes(), note) == 0)
        report.add_notes(note);
  }
  const std::vector<unsigned> loops = worthSearching(subject, report);

  Trials trials(subject, {report.trials().begin(), report.trials().end()});
  const absl::Cleanup keepTrials = [&] {
    report.clear_trials();
    for (const Candidate &candidate : trials.all())
      if (!candidate.measured() || candidate.score() > 0)
        *report.add_trials() = candidate.trial;
  };
  onPhase("searching", 0.2);
  const double reserve =
      std::min(Decision::secondsFor(subject) + std::min(Experiment::secondsToWatch(), 0.15 * deadline.left()),
               0.6 * deadline.left());
  Nominees nominees = nominate(subject, trials, loops, deadline.left() - reserve);
  // With nothing to decide, the reserve goes to the search.
  if (trials.cutShort() && nominees.finalists.empty() && nominees.advice.empty())
    nominees = nominate(subject, trials, loops, deadline.left());
  onPhase("confirming", 0.75);
  const Decision decision(subject, trials, nominees);
  recordDecision(subject, decision, trials, report);
  report.set_noisy(decision.noisy);
  const bool complete = !trials.cutShort() && !decision.noisy;
  report.set_settled(complete && !decision.shortened);
  if (complete && decision.shortened)
    report.set_limited_to_seconds(budget);
}

void explainFunction(Runner &runner, const wire::Function &function, v1::FunctionReport &report) {
  constexpr double patience = 60;
  const Goals goals((v1::TuneRequest()));
  const Deadline deadline(patience);
  const Subject subject(runner, function, goals, deadline, false);
  listLoops(function, &subject.study, report);
  for (v1::LoopReport &loop : *report.mutable_loops())
    for (const std::string &suggestion : suggestionsFor(subject, loop.loop().id()))
      loop.mutable_loop()->mutable_model()->add_suggestions(suggestion);
}

void addAssembly(Runner &runner, const wire::Function &function, v1::FunctionReport &report) {
  constexpr double patience = 60;
  v1::Variant winners;
  for (const v1::LoopReport &loop : report.loops())
    if (isFaster(loop)) {
      v1::LoopHint &hint = *winners.add_hints();
      hint.set_loop(loop.loop().id());
      *hint.mutable_hint() = loop.verdict().annotation().hint();
    }
  wire::Open open;
  open.set_linkage_name(function.linkage_name());
  runner.open(open);
  wire::Build build;
  build.set_seconds_each(patience);
  build.set_seconds_in_all(patience);
  *build.add_jobs() = jobOf({}, wire::Job::ASSEMBLY);
  if (!winners.hints().empty())
    *build.add_jobs() = jobOf(winners, wire::Job::ASSEMBLY);
  const wire::Builds builds = runner.build(build);
  report.set_default_assembly(loopsOnly(builds.builds(0).text()));
  if (builds.builds_size() > 1)
    report.set_hinted_assembly(loopsOnly(builds.builds(1).text()));
}

} // namespace looptune
