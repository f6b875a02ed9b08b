#include "daemon/verdicts/reasons.h"

#include "daemon/session/loops.h"
#include "proto/reasons.h"
#include "support/strings.h"

#include <absl/strings/str_format.h>

namespace looptune {
namespace {

/// Such a reason holds in vector code too.
bool isCost(const v1::Reason &reason) {
  return isAny(reason.code(), {"math-call", "scatter", "gather", "stride", "integer-division"});
}

/// looptune's vectors leave such work to one lane after another.
bool staysSerial(const v1::Reason &reason) {
  return isAny(reason.code(), {"chain", "ordered-sum", "stored-and-used", "scalar-math-call", "library-call",
                               "foreign-call"});
}

/// What the search's trials show of one loop.
struct Findings {
  Findings(unsigned loop, Trials &trials) {
    for (const Candidate &candidate : trials.all()) {
      const v1::Trial &trial = candidate.trial;
      if (candidate.isAdvice() || std::cmp_less_equal(trial.effects_size(), loop))
        continue;
      const bool widens = trial.effects(static_cast<int>(loop)).width() > 1;
      timedVectors |= widens && candidate.score() > 0;
      timedAny |= trial.loop() == loop && candidate.measured();
      if (const auto refused = trial.refusals().find(loop); refused != trial.refusals().end())
        (widens ? refusalOfVectors : otherRefusal) = refused->second;
    }
  }

  bool timedVectors = false;
  bool timedAny = false;
  std::optional<v1::Reason> refusalOfVectors;
  std::optional<v1::Reason> otherRefusal;
};

/// Whether a guard or a permission has taken the obstacle away, so that the search was not held back by it.
bool wasLifted(const TuningContext &context, unsigned loop, const v1::Reason &reason) {
  const wire::GuardStudy &guards = context.study.loops(static_cast<int>(loop)).guards();
  if (isAny(reason.code(), {"overlap", "reload", "updates-in-memory"}))
    return context.goals.guards && !guards.no_overlap().empty();
  if (reason.code() == "extremum")
    return context.goals.guards && guards.has_extremes();
  if (reason.code() == "root-call")
    return context.goals.guards && guards.calls_sqrt();
  return reason.code() == "ordered-sum" && context.mayReorder(loop);
}

std::optional<v1::Reason> shortnessOf(const TuningContext &context, unsigned loop) {
  const wire::Cost &cost = context.study.loops(static_cast<int>(loop)).cost();
  // Below two full vectors, getting into the loop and out of it costs as much as its body.
  const double fewTrips = 2.0 * cost.register_bits() / std::max(cost.widest_bits(), 32U);
  if (context.tripCount(loop) >= fewTrips)
    return std::nullopt;
  return makeReason("short", absl::StrFormat("it has only %.0f iterations", context.tripCount(loop)),
                    "make a longer loop the innermost");
}

} // namespace

std::vector<v1::Reason> reasonsFor(const TuningContext &context, unsigned loop, Trials &trials) {
  const v1::LoopModel &model = context.model(loop);
  const v1::Effect &byDefault = context.byDefault(loop);
  const Findings findings(loop, trials);
  std::vector<v1::Reason> reasons;
  std::ranges::copy_if(model.reasons(), std::back_inserter(reasons), [&](const v1::Reason &each) {
    if (byDefault.width() > 1)
      return isCost(each);
    return !wasLifted(context, loop, each) && (!findings.timedVectors || isCost(each) || staysSerial(each));
  });
  if (!model.innermost())
    return reasons;

  // These come after what rules vectors out, and before what only makes them slower.
  std::vector<v1::Reason> measured;
  if (const std::optional<v1::Reason> refusal = findings.refusalOfVectors ? findings.refusalOfVectors
                                                : findings.timedAny       ? std::nullopt
                                                                          : findings.otherRefusal;
      refusal && !findings.timedVectors)
    measured.push_back(
        makeReason(refusal->code(), "no hint is safe, since " + refusal->text(), refusal->remedy()));
  if (const std::optional<v1::Reason> shortness = shortnessOf(context, loop))
    measured.push_back(*shortness);
  reasons.insert(
      std::ranges::find_if(reasons,
                           [](const v1::Reason &each) { return isAny(each.code(), {"gather", "stride"}); }),
      measured.begin(), measured.end());

  if (byDefault.width() > 1)
    reasons.push_back(makeReason(
        "vectorised", absl::StrCat("LLVM already runs ", byDefault.width(), " iterations at a time")));
  else if (findings.timedVectors)
    reasons.push_back(makeReason("no-gain-from-vectors", "vectors were timed, and were not surely faster"));
  else if (reasons.empty() && !byDefault.obstacles().empty())
    reasons.push_back(makeReason("llvm", "LLVM does not vectorise it: " + byDefault.obstacles(0)));
  return reasons;
}

} // namespace looptune
