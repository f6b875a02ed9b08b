#include "daemon/measure/selection.h"
#include "support/target/target.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

namespace looptune {
namespace {

std::string describeValues(const wire::GuardStudy &study, const ValueCases &cases) {
  std::vector<std::string> alternatives;
  for (const ValueCase &values : cases) {
    std::vector<std::string> parts;
    for (const wire::GuardStudy::Invariant &each : study.invariants())
      if (const auto value = values.find({static_cast<Invariant::Role>(each.role()), each.rank()});
          value != values.end())
        parts.push_back(absl::StrCat("`", each.name(), "` is ", value->second));
    alternatives.push_back(absl::StrJoin(parts, " and "));
  }
  return absl::StrJoin(alternatives, " or ");
}

/// One clause for each count that is tested, which several loops of the nest may share.
std::vector<std::string> describeTrips(const TuningContext &context, const v1::Variant &variant,
                                       unsigned nest) {
  std::vector<std::pair<std::string, TripLimits>> counts;
  for (const unsigned loop : nestOf(context, nest)) {
    const v1::LoopModel &model = context.model(loop);
    const Settings guards = guardsOn(variant, loop);
    if (guards.minTrips <= 1 && guards.maxTrips == 0)
      continue;
    // A nest that was lifted from a program has no lines.
    const unsigned line = context.function.loops(static_cast<int>(loop)).place().line();
    std::string count = "`" + model.trip_count() + "`";
    if (model.early_exits() > 0 || !context.study.loops(static_cast<int>(loop)).count_is_named())
      count = absl::StrCat(model.early_exits() > 0 ? "the loop's bound" : "the trip count",
                           loop == nest ? ""
                           : line > 0   ? absl::StrCat(" at line ", line)
                                        : " further in");
    const auto known = std::ranges::find(counts, count, [](const auto &each) { return each.first; });
    TripLimits &limits = (known == counts.end() ? counts.emplace_back(count, TripLimits()) : *known).second;
    limits.least = std::max(limits.least, guards.minTrips);
    if (guards.maxTrips > 0 && (limits.most == 0 || guards.maxTrips < limits.most))
      limits.most = guards.maxTrips;
  }
  std::vector<std::string> clauses;
  for (const auto &[count, limits] : counts)
    clauses.push_back(absl::StrCat(count, " is ",
                                   limits.most == 0 ? absl::StrCat("at least ", limits.least)
                                   : limits.least > 1
                                       ? absl::StrCat("from ", limits.least, " to ", limits.most)
                                       : absl::StrCat("at most ", limits.most)));
  return clauses;
}

std::string conditionOf(const TuningContext &context, const v1::Variant &variant, unsigned loop) {
  const wire::GuardStudy &study = context.study.loops(static_cast<int>(loop)).guards();
  const Settings guards = guardsOn(variant, loop);
  std::vector<std::string> parts{
      guards.noOverlap ? study.no_overlap() : "",
      guards.callee.empty() ? "" : "the pointer that it calls is `" + guards.callee + "`",
      describeValues(study, guards.values)};
  std::ranges::move(describeTrips(context, variant, loop), std::back_inserter(parts));
  for (const CpuLevel &level : hostTarget.levels)
    if (level.number == guards.cpuLevel)
      parts.push_back(std::string("the CPU has ") + level.cpu);
  std::erase(parts, "");
  if (parts.size() > 1)
    parts.back().insert(0, "and ");
  // Fortran passes a scalar by its address, so its name looks like an array's.
  const std::string condition = absl::StrJoin(parts, ", ");
  return context.goals.dialect == Dialect::Fortran ? absl::StrReplaceAll(condition, {{"[]", ""}}) : condition;
}

/// The mean over the workloads that enter the loop.
std::optional<double> shareHeld(const std::vector<wire::Observations> &all, unsigned loop) {
  double shares = 0;
  int entered = 0;
  for (const wire::Observations &observations : all) {
    std::map<unsigned, double> counts;
    for (const wire::Observations::Tally &tally : observations.tallies())
      counts[tally.slot()] += tally.loop() == loop ? static_cast<double>(tally.count()) : 0;
    if (counts[wire::Observations::ENTERED] > 0) {
      shares += std::min(counts[wire::Observations::HELD] / counts[wire::Observations::ENTERED], 1.0);
      ++entered;
    }
  }
  return entered > 0 ? std::optional(shares / entered) : std::nullopt;
}

} // namespace

void describeGuards(const TuningContext &context, const Candidate &winner,
                    std::map<unsigned, v1::Verdict> &verdicts) {
  constexpr unsigned rounds = 24;
  const v1::Variant &variant = winner.variant();
  if (!isGuarded(variant))
    return;
  const std::vector<wire::Built> builds = context.build(
      {jobOf(variant, wire::Job::COUNTING), jobOf(variant, wire::Job::FAILING)}, context.deadline.left() / 2);
  const std::vector<wire::Observations> counted = context.observe(builds.at(0));
  LogRatios failing;
  if (builds.at(1).trial().outcome() == v1::Trial::MEASURED &&
      context.deadline.left() > 2 * rounds * context.secondsPerRound(false))
    failing = ratiosOf(context.race(0, {0, builds[1].number()}, rounds, false), 1);
  for (auto &[loop, verdict] : verdicts) {
    const Settings guards = guardsOn(variant, loop);
    if (guards == Settings{} || guards.enclosed)
      continue;
    v1::Guard &guard = *verdict.mutable_guard();
    guard.set_condition(conditionOf(context, variant, loop));
    guard.set_added_bytes(context.growthOf(winner.trial));
    guard.set_sets_errno_late(guards.vectorSqrt);
    if (const std::optional<double> share = shareHeld(counted, loop))
      guard.set_held(*share);
    if (!failing.empty() && !guard.condition().empty())
      *guard.mutable_when_failed() = encode(estimateSpeedup(failing, 1));
  }
}

} // namespace looptune
