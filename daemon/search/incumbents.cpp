#include "daemon/search/incumbents.h"

namespace looptune {
namespace {

/// Empty if there is none.
std::string objectionTo(const Subject &subject, const v1::Variant &variant, double tolerance) {
  if (std::string refusal = subject.refusalOf(variant); !refusal.empty())
    return refusal;
  wire::Job job = jobOf(variant, wire::Job::EXACT);
  job.set_lenient(true);
  const wire::Built built = subject.build({job}, subject.deadline.left()).at(0);
  // The program's own build says whether the hint still applies.
  if (built.trial().outcome() != v1::Trial::MEASURED)
    return "";
  wire::Check check;
  *check.add_subjects() = subject.toCheck(variant, built);
  check.set_tolerance(tolerance);
  for (unsigned workload = 0; workload < subject.workloads.size(); ++workload) {
    check.set_workload(workload);
    check.set_seconds(subject.deadline.left());
    if (const wire::Checks checks =
            subject.workloads[workload].repeatable() ? subject.runner.check(check) : wire::Checks();
        checks.complete() && checks.results(0).outcome() != v1::Trial::MEASURED)
      return checks.results(0).detail();
  }
  return "";
}

} // namespace

void checkIncumbents(Runner &runner, const wire::Function &function, const Goals &goals,
                     const google::protobuf::RepeatedPtrField<v1::TuneRequest::Incumbent> &incumbents,
                     v1::FunctionReport &report) {
  // Safety does not wait on the budget.
  constexpr double patience = 60;
  const Deadline deadline(patience);
  std::optional<Subject> subject;
  for (const v1::TuneRequest::Incumbent &incumbent : incumbents) {
    const auto loop = std::ranges::find(function.loops(), incumbent.mark(), &v1::Loop::mark);
    if (loop == function.loops().end())
      continue;
    if (!subject)
      subject.emplace(runner, function, goals, deadline).prepare(patience / 4, true);
    v1::Variant variant;
    v1::LoopHint &hint = *variant.add_hints();
    hint.set_loop(loop - function.loops().begin());
    *hint.mutable_hint() = incumbent.hint();
    if (std::string objection = objectionTo(
            *subject, variant, incumbent.tolerance() > 0 ? incumbent.tolerance() : goals.tolerance);
        !objection.empty())
      (*report.mutable_objections())[incumbent.mark()] = std::move(objection);
  }
}

} // namespace looptune
