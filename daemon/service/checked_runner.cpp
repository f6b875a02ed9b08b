#include "daemon/service/checked_runner.h"

#include "passes/hint/settings.h"
#include "proto/failure.h"
#include "proto/hint_codec.h"
#include "support/target/target.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace looptune {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr unsigned mostReachedLoops = 1U << 16;
/// Far above any time, count or cost, and low enough that a product of a few is still finite.
constexpr double largestNumber = 1e18;

void require(bool condition, const char *what) {
  if (!condition)
    throw Failure(v1::Error::INTERNAL, std::string("the worker sent a malformed reply, in ") + what);
}

bool allBelow(const google::protobuf::RepeatedField<std::uint32_t> &ids, int count) {
  return std::ranges::all_of(ids, [&](unsigned id) { return id < static_cast<unsigned>(count); });
}

/// Whether every real number in the message is finite, and none is negative.
bool hasSaneNumbers(const Message &message) {
  const auto &reflection = *message.GetReflection();
  std::vector<const FieldDescriptor *> fields;
  reflection.ListFields(message, &fields);
  const auto sane = [](double number) { return number >= 0 && number <= largestNumber; };
  for (const FieldDescriptor *field : fields)
    for (int at = 0; at < (field->is_repeated() ? reflection.FieldSize(message, field) : 1); ++at) {
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_DOUBLE &&
          !sane(field->is_repeated() ? reflection.GetRepeatedDouble(message, field, at)
                                     : reflection.GetDouble(message, field)))
        return false;
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE &&
          !hasSaneNumbers(field->is_repeated() ? reflection.GetRepeatedMessage(message, field, at)
                                               : reflection.GetMessage(message, field)))
        return false;
    }
  return true;
}

bool isHint(const v1::Hint &hint) try {
  decode(hint);
  return true;
} catch (const HintError &) {
  return false;
}

bool hasCosts(const wire::LoopStudy &loop) {
  constexpr int widths = 7;
  return !loop.model().innermost() || loop.cost().at_width_size() == widths;
}

bool isSane(const wire::GuardStudy &guards) {
  constexpr int mostOfAKind = 256;
  return guards.invariants_size() <= mostOfAKind &&
         guards.cpu_levels_size() <= std::ssize(hostTarget.levels) &&
         std::ranges::all_of(guards.invariants(),
                             [](const auto &each) { return each.role() < Invariant::roleNames.size(); });
}

/// The search follows children to a depth of 16, which must not take for ever.
bool isShallow(const wire::Study &study, unsigned loop, int depth, int &steps) {
  --steps;
  return steps > 0 && (depth == 16 || std::ranges::all_of(study.loops(static_cast<int>(loop)).children(),
                                                          [&](unsigned child) {
                                                            return isShallow(study, child, depth + 1, steps);
                                                          }));
}

} // namespace

void check(const wire::Description &description) {
  for (const wire::Function &function : description.functions()) {
    const std::set<unsigned> selected(function.selected().begin(), function.selected().end());
    require(!selected.empty() && std::ssize(selected) == function.selected_size() &&
                allBelow(function.selected(), function.loops_size()),
            "the selected loops");
    for (int id = 0; id < function.loops_size(); ++id)
      require(function.loops(id).id() == static_cast<unsigned>(id) && isHint(function.loops(id).written()),
              "a loop");
    for (const wire::Copy &copy : function.copies())
      for (const auto &[ours, theirs] : copy.loop_ids())
        require(selected.contains(ours) && theirs < mostReachedLoops, "a copy");
  }
}

bool fits(const v1::FunctionReport &report, const wire::Function &function) {
  const auto isLoop = [&](unsigned id) { return id < static_cast<unsigned>(function.loops_size()); };
  const auto loopFits = [&](const v1::LoopReport &each) {
    return isLoop(each.loop().id()) && isHint(each.verdict().annotation().hint()) &&
           isHint(each.for_lock().annotation().hint());
  };
  const auto trialFits = [&](const v1::Trial &each) {
    return isLoop(each.loop()) &&
           (each.outcome() != v1::Trial::MEASURED || each.effects_size() == function.loops_size()) &&
           std::ranges::all_of(each.variant().hints(), [&](const v1::LoopHint &hint) {
             return isLoop(hint.loop()) && isHint(hint.hint());
           });
  };
  return std::ranges::all_of(report.loops(), loopFits) && std::ranges::all_of(report.trials(), trialFits) &&
         std::ranges::all_of(report.workloads(), [&](const auto &each) {
           return each.trip_counts_size() == function.loops_size();
         });
}

void CheckedRunner::checkBuilt(const wire::Built &built, bool hasCode) const {
  constexpr unsigned largestFactor = 1U << 24;
  require(v1::Trial::Outcome_IsValid(built.trial().outcome()) && allBelow(built.reordered_loops(), loops_),
          "a build");
  require(!hasCode || built.trial().effects_size() == loops_, "a build's effects");
  for (const auto &[id, loop] : built.copies())
    require(hasCosts(loop), "a guarded copy");
  for (const v1::Effect &effect : built.trial().effects())
    require(std::max({effect.width(), effect.interleave(), effect.unroll(), effect.jam()}) <= largestFactor,
            "an effect");
}

wire::Study CheckedRunner::open(const wire::Open &request) {
  wire::Study study = worker_.open(request);
  loops_ = study.loops_size();
  for (const wire::Function &function : description_.functions()) {
    require(function.linkage_name() != request.linkage_name() || function.loops_size() == loops_,
            "the loops");
    for (const wire::Copy &copy : function.copies())
      if (copy.linkage_name() == request.linkage_name())
        for (const auto &[ours, theirs] : copy.loop_ids())
          require(theirs < static_cast<unsigned>(loops_), "a copy's loops");
  }
  require(hasSaneNumbers(study), "a study");
  for (const wire::LoopStudy &loop : study.loops())
    require(allBelow(loop.children(), loops_) && allBelow(loop.followers(), loops_) &&
                allBelow(loop.called(), loops_) && hasCosts(loop) && isSane(loop.guards()),
            "a loop's study");
  int steps = 1 << 24;
  for (int loop = 0; loop < loops_; ++loop)
    require(isShallow(study, loop, 0, steps), "the nesting of loops");
  checkBuilt(study.baseline(), true);
  return study;
}

wire::Builds CheckedRunner::build(const wire::Build &request) {
  wire::Builds builds = worker_.build(request);
  require(builds.builds_size() == request.jobs_size() && hasSaneNumbers(builds), "the builds");
  for (int at = 0; at < request.jobs_size(); ++at)
    require(builds.builds(at).estimates_size() <= request.jobs(at).schedules_size(), "the estimates");
  for (int at = 0; at < request.jobs_size(); ++at)
    checkBuilt(builds.builds(at), request.jobs(at).product() <= wire::Job::EXACT &&
                                      builds.builds(at).trial().outcome() == v1::Trial::MEASURED);
  return builds;
}

wire::Prepared CheckedRunner::prepare(const wire::Prepare &request) {
  constexpr int mostNotes = 256;
  wire::Prepared prepared = worker_.prepare(request);
  require(prepared.notes_size() <= mostNotes, "a workload's notes");
  require(!prepared.unfinished() || request.most_accesses() > 0, "a workload's trace");
  require(prepared.iterations_size() == loops_ && prepared.report().trip_counts_size() == loops_ &&
              hasSaneNumbers(prepared),
          "a workload");
  return prepared;
}

wire::Size CheckedRunner::findSize(const wire::FindSize &request) {
  constexpr double leastSlope = 1e-9;
  wire::Size size = worker_.findSize(request);
  // A size that the search cannot scale is treated as if none was found.
  return size.slope() >= leastSlope && size.slope() <= largestNumber &&
                 std::abs(static_cast<double>(size.value())) <= largestNumber
             ? size
             : wire::Size();
}

wire::Checks CheckedRunner::check(const wire::Check &request) {
  wire::Checks checks = worker_.check(request);
  require(checks.results_size() == request.variants_size(), "the checks");
  for (const wire::Checked &each : checks.results())
    require(v1::Trial::Outcome_IsValid(each.outcome()) && each.taken_size() == checks.branches_size() &&
                (each.outcome() != v1::Trial::MEASURED || hasSaneNumbers(each)),
            "a check");
  return checks;
}

wire::Observations CheckedRunner::observe(const wire::Observe &request) {
  constexpr int mostTallies = 4096;
  wire::Observations observations = worker_.observe(request);
  require(observations.tallies_size() <= mostTallies, "what guards test");
  return observations;
}

wire::Times CheckedRunner::race(const wire::Race &request) {
  constexpr unsigned mostGroups = 64;
  constexpr double shortestCall = 1e-9;
  wire::Times times = worker_.race(request);
  require(times.arms_size() == request.numbers_size() && hasSaneNumbers(times) &&
              times.data_placements() - 1 < mostGroups && times.cores() - 1 < mostGroups,
          "a race");
  require(!request.probing() || (static_cast<unsigned>(times.probe_seconds_size()) == request.rounds() &&
                                 times.quickest_probe_seconds() > 0),
          "the probes");
  for (const wire::Times::Arm &arm : times.arms())
    require(
        static_cast<unsigned>(arm.nanoseconds_per_call_size()) == (arm.has_fault() ? 0 : request.rounds()) &&
            std::ranges::all_of(arm.nanoseconds_per_call(), [](double each) { return each >= shortestCall; }),
        "the samples");
  return times;
}

} // namespace looptune
