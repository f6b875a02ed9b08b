#include "daemon/search/subject.h"

#include "proto/hint_codec.h"

#include <algorithm>

namespace looptune {

Goals::Goals(const v1::TuneRequest &request)
    : workloads(request.workloads().begin(), request.workloads().end()), allow(request.allow()),
      tolerance(request.has_tolerance() ? request.tolerance() : defaultTolerance),
      minGain(request.has_min_gain() ? request.min_gain() : defaultMinGain), exhaustive(request.exhaustive()),
      dialect(request.language() == v1::TuneRequest::FORTRAN ? Dialect::Fortran : Dialect::Clang) {
  if (workloads.empty())
    workloads.emplace_back();
  for (const v1::Hint &hint : request.tries())
    tries.push_back(decode(hint));
}

Subject::Subject(Runner &runner, const wire::Function &function, const Goals &goals, const Deadline &deadline,
                 bool toRun)
    : runner(runner), function(function), goals(goals), deadline(deadline) {
  wire::Open open;
  open.set_linkage_name(function.linkage_name());
  open.set_to_run(toRun);
  open.set_seconds(std::max(deadline.left(), 1e-3));
  const Stopwatch watch;
  study = runner.open(open);
  openSeconds = watch.seconds();
}

void Subject::prepare(double secondsPerCall, bool watchesAll) {
  wire::Prepare request;
  request.set_seconds(secondsPerCall);
  for (const unsigned loop : function.selected())
    if (model(loop).innermost() && model(loop).ivdep_refusal().empty() &&
        (!model(loop).ivdep_promise().empty() || !goals.tries.empty() || watchesAll))
      request.add_watch(loop);
  for (const v1::Workload &workload : goals.workloads) {
    request.set_number(workloads.size());
    *request.mutable_workload() = workload;
    workloads.push_back(runner.prepare(request));
  }
}

const v1::Effect &Subject::byDefault(unsigned loop) const {
  return study.baseline().trial().effects(static_cast<int>(loop));
}

Settings Subject::written(unsigned loop) const {
  return readSettings(decode(function.loops(static_cast<int>(loop)).written()));
}

double Subject::tripCount(unsigned loop) const {
  double largest = 0;
  for (const wire::Prepared &workload : workloads)
    largest = std::max(largest, workload.report().trip_counts(static_cast<int>(loop)));
  return largest;
}

std::string Subject::ivdepRefusal(unsigned loop) const {
  for (const wire::Prepared &workload : workloads)
    if (const auto seen = workload.dependences().find(loop); seen != workload.dependences().end())
      return seen->second;
  return study.loops(static_cast<int>(loop)).has_model() ? model(loop).ivdep_refusal()
                                                         : "no loop is left to examine";
}

bool Subject::mayReorder(unsigned loop) const {
  return goals.allow.reassoc() || !model(loop).reassoc_permitted_by().empty();
}

bool Subject::assertsIvdep(const v1::LoopHint &hint) const {
  const Settings asked = readSettings(decode(hint.hint()));
  const Settings before = written(hint.loop());
  if (!asked.ivdep || !before.ivdep)
    return asked.ivdep;
  // An author who fixed the width, or whose loop has a known dependence, may count on that very width.
  const auto span = [](const Settings &each) { return each.width * std::max(each.interleave, 1U); };
  const bool narrower = asked.width > 0 && asked.interleave > 0 && span(asked) <= span(before);
  return !narrower && std::ranges::any_of(model(hint.loop()).dependences(), [&](const auto &each) {
    return each.has_distance() || before.width > 0;
  });
}

bool Subject::branchesOnData(const wire::Built &variant) const {
  const auto branches = [&](const wire::Built &built) {
    // In scalar code, code generation may make a branch of a select.
    return built.branches_on_data() ||
           (study.chooses_by_data() && std::ranges::any_of(function.selected(), [&](unsigned loop) {
              return model(loop).innermost() && static_cast<int>(loop) < built.trial().effects_size() &&
                     built.trial().effects(static_cast<int>(loop)).width() <= 1;
            }));
  };
  return branches(study.baseline()) || branches(variant);
}

v1::Classes Subject::classesOf(const v1::Variant &variant, const wire::Built &built) const {
  v1::Classes classes;
  classes.set_reassoc(!built.reordered_loops().empty());
  classes.set_ivdep(
      std::ranges::any_of(variant.hints(), [&](const auto &each) { return assertsIvdep(each); }));
  return classes;
}

v1::Classes Subject::missingFor(const v1::Variant &variant, const wire::Built &built) const {
  v1::Classes missing;
  missing.set_reassoc(
      !std::ranges::all_of(built.reordered_loops(), [&](unsigned loop) { return mayReorder(loop); }));
  missing.set_ivdep(classesOf(variant, built).ivdep() && !goals.allow.ivdep());
  return missing;
}

std::string Subject::refusalOf(const v1::Variant &variant) const {
  for (const v1::LoopHint &each : variant.hints())
    if (assertsIvdep(each))
      if (const std::string refusal = ivdepRefusal(each.loop()); !refusal.empty())
        return "ivdep is refused: " + refusal;
  return "";
}

wire::Check::Subject Subject::toCheck(const v1::Variant &variant, const wire::Built &built) const {
  wire::Check::Subject subject;
  subject.set_number(built.number());
  subject.set_reorders(!built.reordered_loops().empty());
  subject.set_may_overlap(variant.restricted().empty());
  for (const v1::LoopHint &each : variant.hints()) {
    const v1::Effect &effect = built.trial().effects(static_cast<int>(each.loop()));
    unsigned step = 1;
    for (const unsigned factor : {effect.width(), effect.interleave(), effect.unroll(), effect.jam()})
      step *= std::max(factor, 1U);
    (*subject.mutable_steps())[each.loop()] = step;
    if (readSettings(decode(each.hint())).ivdep || written(each.loop()).ivdep)
      subject.set_may_overlap(false);
  }
  return subject;
}

std::vector<wire::Built> Subject::build(const std::vector<wire::Job> &jobs, double seconds) const {
  wire::Build request;
  request.mutable_jobs()->Add(jobs.begin(), jobs.end());
  request.set_seconds_each((goals.exhaustive ? 5 : 0.5) + (5 * openSeconds));
  request.set_seconds_in_all(seconds);
  const wire::Builds builds = runner.build(request);
  return {builds.builds().begin(), builds.builds().end()};
}

wire::Times Subject::race(unsigned workload, const std::vector<unsigned> &numbers, unsigned rounds,
                          bool rotating, Purpose purpose) const {
  wire::Race request;
  request.set_workload(workload);
  request.mutable_numbers()->Add(numbers.begin(), numbers.end());
  request.set_rounds(rounds);
  request.set_rotating(rotating);
  request.set_deciding(purpose != Purpose::Screening);
  request.set_probing(purpose == Purpose::Watching);
  wire::Times times = runner.race(request);
  if (!request.deciding() && workload < workloads.size())
    observedRound_[{workload, rotating}] = times.seconds_per_round();
  return times;
}

double Subject::secondsPerRound(bool deciding) const {
  // A short call is sampled at four places, each after a warm-up; a long one once.
  double seconds = 0;
  for (const wire::Prepared &workload : workloads) {
    const double call = workload.report().nanoseconds_per_call() * 1e-9;
    seconds += std::max(std::min(8 * call, 1.6e-3), 1.3 * call) + (deciding ? 200e-6 : 100e-6);
  }
  // Restoring inputs can take longer than the calls.
  double observed = 0;
  for (const auto &[condition, each] : observedRound_)
    observed += each * (condition.second ? 0.4 : 0.7) * (deciding ? 2 : 1);
  return std::max(seconds, observed);
}

wire::Job jobOf(const v1::Variant &variant, wire::Job::Product product) {
  wire::Job job;
  *job.mutable_variant() = variant;
  job.set_product(product);
  return job;
}

} // namespace looptune
