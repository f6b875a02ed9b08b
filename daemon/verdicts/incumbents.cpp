#include "daemon/verdicts/tuning.h"

namespace looptune {
namespace {

/// Why the variant is unsafe on the context's workloads; empty if nothing shows that it is.
std::string objectionTo(const TuningContext &context, const v1::Variant &variant, double tolerance) {
  if (std::string refusal = context.refusalOf(variant); !refusal.empty())
    return refusal;
  wire::Job job = jobOf(variant, wire::Job::EXACT);
  job.set_lenient(true);
  const wire::Built built = context.build({job}, context.deadline.left()).at(0);
  // The program's own build says whether the hint still applies.
  if (built.trial().outcome() != v1::Trial::MEASURED)
    return "";
  return context.faultOf(variant, built, tolerance).value_or("");
}

} // namespace

void checkIncumbents(Runner &runner, const wire::Function &function, const Goals &goals,
                     const google::protobuf::RepeatedPtrField<v1::TuneRequest::Incumbent> &incumbents,
                     v1::FunctionReport &report) {
  // This is a check of safety, so it has a time limit of its own and ignores the budget.
  constexpr double patience = 60;
  const Deadline deadline(patience);
  std::optional<TuningContext> context;
  for (const v1::TuneRequest::Incumbent &incumbent : incumbents) {
    const auto loop = std::ranges::find(function.loops(), incumbent.mark(), &v1::Loop::mark);
    if (loop == function.loops().end())
      continue;
    if (!context)
      context.emplace(TuningContext::open(runner, function, goals, deadline)).prepare(patience / 4, 0, true);
    v1::Variant variant;
    addHint(variant, loop - function.loops().begin(), incumbent.hint());
    if (std::string objection = objectionTo(
            *context, variant, incumbent.tolerance() > 0 ? incumbent.tolerance() : goals.tolerance);
        !objection.empty())
      (*report.mutable_objections())[incumbent.mark()] = std::move(objection);
  }
}

} // namespace looptune
