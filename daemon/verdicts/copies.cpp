#include "daemon/verdicts/copies.h"

#include "proto/failure.h"
#include "support/llvm_release.h"

#include <absl/strings/str_format.h>

#include <set>

namespace looptune {
namespace {

struct OutOfBudget : std::runtime_error {
  OutOfBudget() : std::runtime_error("the budget ran out") {}
};

/// By loop id.
using Winners = std::map<unsigned, v1::Verdict *>;

struct Finding {
  std::string conflict;
  bool timed = true;
  /// Why a lock's hint would not reach the copy.
  std::string spared;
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
              const Deadline &deadline, const Winners &winners, bool forLock,
              std::set<std::string> &inlinedInto) {
  wire::Function function;
  function.set_linkage_name(copy.linkage_name());
  wire::Job job = jobOf({}, wire::Job::EXACT);
  job.set_lenient(true);
  for (const auto &[ours, verdict] : winners) {
    const unsigned id = copy.loop_ids().at(ours);
    while (function.loops_size() <= static_cast<int>(id))
      function.add_loops();
    *function.mutable_loops(static_cast<int>(id)) = tuned.loops(static_cast<int>(ours));
    function.add_selected(id);
    addHint(*job.mutable_variant(), id, verdict->annotation().hint());
  }

  const bool runnable = copy.linkage_name() != "main" && copy.linkage_name() != "_QQmain";
  TuningContext context = TuningContext::open(runner, function, goals, deadline, runnable);
  if (std::ranges::any_of(function.selected(),
                          [&](unsigned id) { return context.study.loops(static_cast<int>(id)).in_entry(); }))
    inlinedInto.insert(copy.linkage_name());
  if (forLock && !context.study.can_jam())
    job.mutable_variant()->add_llvm_options(std::string("-") + release::jamOption);
  const wire::Built built = context.build({job}, deadline.left()).at(0);
  if (built.trial().outcome() == v1::Trial::OUTCOME_UNSPECIFIED)
    throw OutOfBudget();
  // The plugin itself keeps a hint from a copy that it would harm in these ways.
  const std::string harm = context.missingFor(job.variant(), built).reassoc()
                               ? "it would reorder floating point"
                               : built.trial().detail();
  if (forLock && !harm.empty())
    return {.spared = inlinedInto.contains(copy.linkage_name()) ? harm : ""};
  if (context.missingFor(job.variant(), built).reassoc())
    return {harm};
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

/// Checks the winners for the source, or those for a lock, which reach only the function's callers.
bool checkWinners(Runner &runner, const wire::Function &function, const Goals &goals,
                  const Deadline &deadline, const Winners &all, bool forLock) {
  bool complete = true;
  std::set<std::string> inlinedInto;
  for (const wire::Copy &copy : function.copies()) {
    Winners winners = all;
    std::erase_if(winners, [&](const auto &each) {
      return !each.second->pragma_conflict().empty() || !copy.loop_ids().contains(each.first);
    });
    const auto passesItOn = [&](const std::string &callee) { return inlinedInto.contains(callee); };
    if (winners.empty() || (forLock && !copy.caller()) ||
        (!copy.via().empty() && std::ranges::none_of(copy.via(), passesItOn)))
      continue;
    Finding finding;
    try {
      if (deadline.passed())
        throw OutOfBudget();
      finding = tryOn(runner, function, copy, goals, deadline, winners, forLock, inlinedInto);
    } catch (const std::runtime_error &error) {
      finding.conflict = absl::StrCat("it could not be checked: ", error.what());
      complete = false;
    }
    goals.log(Stage::Verify, "the copy in ", copy.name(), forLock ? ", under the lock: " : ": ",
              finding.conflict.empty() ? "no conflict" : finding.conflict);
    for (const auto &[id, verdict] : winners) {
      if (!finding.conflict.empty())
        verdict->set_pragma_conflict(absl::StrCat(forLock ? "its entry" : "a pragma", " would also reach ",
                                                  copy.name(), ", where ", finding.conflict));
      else if (!finding.spared.empty())
        verdict->add_unhinted_callers(absl::StrCat(copy.name(), ", where ", finding.spared));
      else if (!finding.timed)
        verdict->add_untimed_callers(copy.name());
    }
  }
  return complete;
}

} // namespace

bool checkCopies(Runner &runner, const wire::Function &function, const Goals &goals, const Deadline &deadline,
                 v1::FunctionReport &report) {
  bool complete = true;
  for (const bool forLock : {false, true}) {
    Winners winners;
    for (v1::LoopReport &loop : *report.mutable_loops())
      if ((forLock ? loop.for_lock() : loop.verdict()).kind() == v1::Verdict::FASTER) {
        v1::Verdict *verdict = winners[loop.loop().id()] =
            forLock ? loop.mutable_for_lock() : loop.mutable_verdict();
        verdict->clear_pragma_conflict();
        verdict->clear_untimed_callers();
        verdict->clear_unhinted_callers();
      }
    complete &= checkWinners(runner, function, goals, deadline, winners, forLock);
  }
  return complete;
}

} // namespace looptune
