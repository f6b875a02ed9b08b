#include "daemon/verdicts/copies.h"

#include "proto/failure.h"

#include <absl/strings/str_format.h>

#include <set>

namespace looptune {
namespace {

struct OutOfBudget : std::runtime_error {
  OutOfBudget() : std::runtime_error("the budget ran out") {}
};

struct Finding {
  std::string conflict;
  bool timed = true;
};

/// Runs the copy with and without the hints. Throws Failure if it cannot be run.
std::string conflictWhenRun(TuningContext &context, const v1::Variant &variant, const wire::Built &built) {
  constexpr unsigned rounds = 16;
  constexpr double longestCall = 0.4;
  if (context.deadline.left() < longestCall * static_cast<double>(context.goals.workloads.size()))
    throw OutOfBudget();
  context.prepare(longestCall);
  if (std::string refusal = context.refusalOf(variant); !refusal.empty())
    return refusal;
  if (context.deadline.left() < 4 * rounds * context.secondsPerRound(false))
    throw OutOfBudget();

  for (unsigned workload = 0; workload < context.workloads.size(); ++workload)
    for (const bool rotating : {false, true}) {
      const wire::Times times = context.race(workload, {0, built.number()}, rounds, rotating);
      const Speedup speedup = estimateSpeedup(ratiosOf(times, 1), 1);
      if (speedup.estimate < slowerBelow && speedup.high < 1)
        return absl::StrFormat("it runs at %.2fx", speedup.estimate);
    }
  const std::optional<std::string> fault = context.faultOf(variant, built, context.goals.tolerance);
  if (!fault)
    throw OutOfBudget();
  return *fault;
}

Finding tryOn(Runner &runner, const wire::Function &tuned, const wire::Copy &copy, const Goals &goals,
              const Deadline &deadline, const std::vector<v1::LoopReport *> &winners,
              std::set<std::string> &inlinedInto) {
  wire::Function function;
  function.set_linkage_name(copy.linkage_name());
  wire::Job job = jobOf({}, wire::Job::EXACT);
  job.set_lenient(true);
  for (const v1::LoopReport *winner : winners) {
    const unsigned id = copy.loop_ids().at(winner->loop().id());
    while (function.loops_size() <= static_cast<int>(id))
      function.add_loops();
    *function.mutable_loops(static_cast<int>(id)) = tuned.loops(static_cast<int>(winner->loop().id()));
    function.add_selected(id);
    addHint(*job.mutable_variant(), id, winner->verdict().annotation().hint());
  }

  const bool runnable = copy.linkage_name() != "main" && copy.linkage_name() != "_QQmain";
  TuningContext context = TuningContext::open(runner, function, goals, deadline, runnable);
  if (std::ranges::any_of(function.selected(),
                          [&](unsigned id) { return context.study.loops(static_cast<int>(id)).in_entry(); }))
    inlinedInto.insert(copy.linkage_name());
  const wire::Built built = context.build({job}, deadline.left()).at(0);
  if (built.trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED)
    throw OutOfBudget();
  if (context.missingFor(job.variant(), built).reassoc())
    return {"it would reorder floating point"};
  if (built.trial().outcome() != v1::Trial::MEASURED)
    return {built.trial().detail()};
  if (built.trial().code_hash() == context.study.baseline().trial().code_hash())
    return {};
  if (std::string refusal = context.refusalOf(job.variant()); !refusal.empty())
    return {refusal};
  if (!runnable)
    return {.timed = false};
  try {
    return {conflictWhenRun(context, job.variant(), built)};
  } catch (const Failure &failure) {
    // A caller often does not run on made-up inputs, and its copy is the loop that was timed already.
    return copy.caller() ? Finding{.timed = false}
                         : Finding{absl::StrCat("it cannot be timed: ", failure.what())};
  }
}

} // namespace

bool checkCopies(Runner &runner, const wire::Function &function, const Goals &goals, const Deadline &deadline,
                 v1::FunctionReport &report) {
  for (v1::LoopReport &loop : *report.mutable_loops()) {
    loop.mutable_verdict()->clear_pragma_conflict();
    loop.mutable_verdict()->clear_untimed_callers();
  }
  bool complete = true;
  std::set<std::string> inlinedInto;
  for (const wire::Copy &copy : function.copies()) {
    std::vector<v1::LoopReport *> winners;
    for (v1::LoopReport &loop : *report.mutable_loops())
      if (isFaster(loop) && loop.verdict().pragma_conflict().empty() &&
          copy.loop_ids().contains(loop.loop().id()))
        winners.push_back(&loop);
    const auto passesItOn = [&](const std::string &callee) { return inlinedInto.contains(callee); };
    if (winners.empty() || (!copy.via().empty() && std::ranges::none_of(copy.via(), passesItOn)))
      continue;

    Finding finding;
    try {
      if (deadline.passed())
        throw OutOfBudget();
      finding = tryOn(runner, function, copy, goals, deadline, winners, inlinedInto);
    } catch (const std::runtime_error &error) {
      finding.conflict = absl::StrCat("it could not be checked: ", error.what());
      complete = false;
    }
    goals.log(Stage::Verify, "the copy in ", copy.name(), ": ",
              finding.conflict.empty() ? "no conflict" : finding.conflict);
    for (v1::LoopReport *winner : winners) {
      if (!finding.conflict.empty())
        winner->mutable_verdict()->set_pragma_conflict(
            absl::StrCat("a pragma would also reach ", copy.name(), ", where ", finding.conflict));
      else if (!finding.timed)
        winner->mutable_verdict()->add_untimed_callers(copy.name());
    }
  }
  return complete;
}

} // namespace looptune
