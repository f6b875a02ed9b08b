#include "daemon/session/context.h"

#include "daemon/session/variants.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"

#include <absl/strings/str_join.h>

namespace looptune {

Goals::Goals(const v1::TuneRequest &request)
    : workloads(request.workloads().begin(), request.workloads().end()), allow(request.allow()),
      tolerance(request.has_tolerance() ? request.tolerance() : defaultTolerance),
      minGain(request.has_min_gain() ? request.min_gain() : defaultMinGain), exhaustive(request.exhaustive()),
      guards(!request.no_guards()),
      mostGrowth(request.has_max_growth_bytes() ? std::optional(request.max_growth_bytes()) : std::nullopt),
      dialect(request.language() == v1::TuneRequest::FORTRAN ? Dialect::Fortran : Dialect::Clang) {
  if (workloads.empty())
    workloads.emplace_back();
  for (const v1::Hint &hint : request.tries())
    tries.push_back(decode(hint));
}

namespace {

wire::Study studyOf(Runner &runner, wire::Open request, const wire::Function &function,
                    const Deadline &deadline) {
  request.set_linkage_name(function.linkage_name());
  *request.mutable_call_facts() = function.call_facts();
  request.set_seconds(std::max(deadline.left(), 1e-3));
  wire::Study study = runner.open(request);
  placeLoops(study);
  return study;
}

} // namespace

TuningContext TuningContext::open(Runner &runner, const wire::Function &function, const Goals &goals,
                                  const Deadline &deadline, bool toRun) {
  wire::Open request;
  request.set_to_run(toRun);
  const Stopwatch stopwatch;
  wire::Study study = studyOf(runner, request, function, deadline);
  return {runner, function, goals, deadline, std::move(study), stopwatch.seconds()};
}

void TuningContext::reopen(const CountsByLoop &newLimits, const CountsByLoop &newSkips) {
  wire::Open request;
  request.set_to_run(true);
  for (const auto &[loop, limit] : newLimits)
    request.add_shortened(loop);
  request.set_skipping(!newSkips.empty());
  study = studyOf(runner, request, function, deadline);
  limits = newLimits;
  skips = newSkips;
  workloads.clear();
}

void TuningContext::prepare(double secondsPerCall, std::uint64_t mostAccesses, bool dependencesInEveryLoop) {
  const bool triesIvdep =
      std::ranges::any_of(goals.tries, [](const Hint &each) { return mayNeed(each, Safety::Ivdep); });
  wire::Prepare request;
  request.set_seconds(secondsPerCall);
  request.set_most_accesses(mostAccesses);
  request.mutable_limits()->insert(limits.begin(), limits.end());
  request.mutable_skips()->insert(skips.begin(), skips.end());
  request.set_dependences_for_advice(
      !dependencesInEveryLoop && !goals.allow.ivdep() && !triesIvdep &&
      std::ranges::none_of(function.selected(), [&](unsigned loop) { return written(loop).ivdep; }));
  for (const unsigned loop : function.selected())
    if (model(loop).innermost() && model(loop).ivdep_refusal().empty() &&
        (!model(loop).ivdep_promise().empty() || !goals.tries.empty() || dependencesInEveryLoop))
      request.add_dependences_in(loop);
  workloads.clear();
  for (const v1::Workload &workload : goals.workloads) {
    request.set_number(workloads.size());
    *request.mutable_workload() = workload;
    const v1::WorkloadReport &report = workloads.emplace_back(runner.prepare(request)).report();
    for (const v1::WorkloadReport::Input &input : report.inputs())
      goals.log(Stage::Inputs, input.name(),
                input.made_up() ? " is made up: " : " is given: ", input.value());
    goals.log(Stage::Inputs, "a call of ", function.linkage_name(),
              workloads.back().unfinished() ? " is too long to trace"
                                            : absl::StrCat(" takes ", report.nanoseconds_per_call(), " ns"),
              ", with trip counts ", absl::StrJoin(report.trip_counts(), ", "));
  }
}

const v1::Effect &TuningContext::byDefault(unsigned loop) const {
  return study.baseline().trial().effects(static_cast<int>(loop));
}

Settings TuningContext::written(unsigned loop) const {
  return readSettings(decode(function.loops(static_cast<int>(loop)).written()));
}

Space TuningContext::spaceOf(unsigned loop, std::optional<Permissions> permissions,
                             const wire::Built *guarded) const {
  using Slice = v1::LoopModel::Slice;
  const wire::Built &built = guarded ? *guarded : study.baseline();
  const wire::LoopStudy &studied = guarded ? guarded->copies().at(loop) : study.loops(static_cast<int>(loop));
  const v1::LoopModel &model = studied.model();
  const wire::Cost &cost = studied.cost();
  const v1::Effect &effect = built.trial().effects(static_cast<int>(loop));
  const auto isAwkward = [](const Slice &slice) {
    return slice.conditional() || slice.pattern() == Slice::INDEXED ||
           (slice.pattern() == Slice::STRIDED && !slice.consecutive());
  };
  double longestTrips = 0;
  for (const unsigned each : nestOf(*this, loop))
    longestTrips = std::max(longestTrips, tripCount(each));
  Settings offered;
  for (const HintKind &kind : hintKinds())
    if (std::ranges::count(model.nest_hints(), kind.clause) > 0)
      kind.set(offered, 1);
  // What a triangle tests of its index only skips its empty rows, and a shortened loop has a test that the
  // real one lacks.
  offered.interior &= !model.may_be_split() && !isShortened(loop);
  return {{.innermost = model.innermost(),
           .trips = tripCount(loop),
           .longestTrips = longestTrips,
           .constantTrips = model.constant_trip_count(),
           .written = written(loop),
           .permissions =
               permissions.value_or(Permissions{mayReorder(loop), goals.allow.ivdep() && ivdepCanHelp(loop)}),
           .width = effect.width(),
           .interleave = effect.interleave(),
           .unroll = effect.unroll(),
           .fullyUnrolled = effect.fully_unrolled(),
           .unrolledEarly = studied.unrolled_early(),
           .blocked = std::ranges::count(built.blocked_loops(), loop) > 0,
           .vectorizingReorders = !model.reorders().empty(),
           .hasSerialChain = std::ranges::count(model.recurrences(), v1::LoopModel::Recurrence::CHAIN,
                                                &v1::LoopModel::Recurrence::kind) > 0,
           .hasAwkwardAccess = std::ranges::any_of(model.slices(), isAwkward),
           .storedSlices = static_cast<unsigned>(std::ranges::count_if(model.slices(), &Slice::stored)),
           .instructions = cost.instructions(),
           .narrowestBits = cost.narrowest_bits(),
           .widestBits = cost.widest_bits(),
           .registerBits = cost.register_bits(),
           .registers = cost.registers(),
           .carriedBits = cost.carried_bits(),
           .costAtWidth = {cost.at_width().begin(), cost.at_width().end()},
           .maskable = cost.maskable(),
           .offered = offered,
           .mayOverlap = !studied.guards().no_overlap().empty(),
           .callsSqrt = studied.guards().calls_sqrt(),
           .callsLibm = studied.guards().calls_libm(),
           .hasExtremes = studied.guards().has_extremes(),
           .hasChecks = studied.guards().has_checks(),
           .callsKnownFunction = studied.guards().calls_known_function(),
           .needsCopy = studied.guards().needs_copy(),
           .callee = studied.guards().callee(),
           .cpuLevels = {studied.guards().cpu_levels().begin(), studied.guards().cpu_levels().end()},
           .seenValues = seenValues.contains(loop) ? seenValues.at(loop) : decltype(LoopFacts::seenValues)()},
          [this, loop](const Settings &hint, const char *reason) {
            goals.log(Stage::Search, "loop ", loop, ": ", toClauses(hint), " is not tried: ", reason);
          }};
}

bool TuningContext::ivdepCanHelp(unsigned loop) const {
  return !model(loop).ivdep_promise().empty() && ivdepRefusal(loop).empty() && !written(loop).ivdep;
}

double TuningContext::tripCount(unsigned loop) const {
  constexpr std::uint64_t longLoop = 1024;
  if (const std::uint64_t constant = model(loop).constant_trip_count(); workloads.empty())
    return static_cast<double>(constant > 0 ? constant : longLoop);
  double largest = 0;
  for (const wire::Prepared &workload : workloads)
    largest = std::max(largest, workload.report().trip_counts(static_cast<int>(loop)));
  return largest;
}

std::string TuningContext::ivdepRefusal(unsigned loop) const {
  for (const wire::Prepared &workload : workloads)
    if (const auto seen = workload.dependences().find(loop); seen != workload.dependences().end())
      return seen->second;
  return study.loops(static_cast<int>(loop)).has_model() ? model(loop).ivdep_refusal()
                                                         : "no loop is left to examine";
}

bool TuningContext::mayReorder(unsigned loop) const {
  return goals.allow.reassoc() || !model(loop).reassoc_permitted_by().empty();
}

bool TuningContext::isShortened(unsigned loop) const {
  const auto isCut = [](const v1::Workload &workload) {
    return std::ranges::any_of(workload.recording().calls(),
                               [](const auto &call) { return call.iterations() > 0; });
  };
  return limits.contains(loop) ||
         (std::ranges::any_of(goals.workloads, isCut) && std::ranges::count(outermostLoops(*this), loop) > 0);
}

bool TuningContext::assertsIvdep(const v1::LoopHint &hint) const {
  const Settings asked = readSettings(decode(hint.hint()));
  const Settings before = written(hint.loop());
  if (!asked.ivdep || !before.ivdep)
    return asked.ivdep;
  // If the source fixes the width, or a dependence is known, its ivdep may hold only up to that width.
  const auto span = [](const Settings &each) { return each.width * std::max(each.interleave, 1U); };
  const bool narrower = asked.width > 0 && asked.interleave > 0 && span(asked) <= span(before);
  return !narrower && std::ranges::any_of(model(hint.loop()).dependences(), [&](const auto &each) {
    return each.has_distance() || before.width > 0;
  });
}

bool TuningContext::branchesOnData(const wire::Built &variant) const {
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

v1::Classes TuningContext::classesOf(const v1::Variant &variant, const wire::Built &built) const {
  v1::Classes classes;
  classes.set_reassoc(!built.reordered_loops().empty());
  classes.set_ivdep(
      std::ranges::any_of(variant.hints(), [&](const auto &each) { return assertsIvdep(each); }));
  return classes;
}

v1::Classes TuningContext::missingFor(const v1::Variant &variant, const wire::Built &built) const {
  v1::Classes missing;
  missing.set_reassoc(
      !std::ranges::all_of(built.reordered_loops(), [&](unsigned loop) { return mayReorder(loop); }));
  missing.set_ivdep(classesOf(variant, built).ivdep() && !goals.allow.ivdep());
  return missing;
}

std::string TuningContext::refusalOf(const v1::Variant &variant) const {
  for (const v1::LoopHint &each : variant.hints())
    if (assertsIvdep(each))
      if (const std::string refusal = ivdepRefusal(each.loop()); !refusal.empty())
        return "ivdep is refused: " + refusal;
  return "";
}

wire::Check::Variant TuningContext::toCheck(const v1::Variant &variant, const wire::Built &built) const {
  wire::Check::Variant context;
  context.set_number(built.number());
  context.set_reorders(!built.reordered_loops().empty());
  context.set_may_overlap(variant.restricted().empty());
  context.set_may_raise_flags(anyOf(classesOf(variant, built)) || !variant.restricted().empty());
  // A guard changes the loops inside it, though they have no hint.
  for (const v1::LoopHint &each : variant.hints())
    if (hasGuards(decode(each.hint())))
      for (const unsigned loop : regionOf(*this, variant, each.loop()))
        (*context.mutable_steps())[loop] = stepOf(built.trial().effects(static_cast<int>(loop)));
  for (const v1::LoopHint &each : variant.hints()) {
    const v1::Effect &effect = built.trial().effects(static_cast<int>(each.loop()));
    // A copy runs only from its least trip count on, so the counts around that are checked.
    const unsigned step = stepOf(effect);
    const Settings settings = readSettings(decode(each.hint()));
    (*context.mutable_steps())[each.loop()] = std::max((settings.minTrips + step - 1) / step, 1U) * step;
    if (settings.maxTrips > 0)
      (*context.mutable_most_trips())[each.loop()] = settings.maxTrips;
    if (settings.maxTrips > 0 || !settings.values.empty())
      context.set_tied_to_sizes(true);
    if (settings.ivdep)
      context.add_independent(each.loop());
    if (settings.ivdep || written(each.loop()).ivdep)
      context.set_may_overlap(false);
  }
  for (int loop = 0; loop < function.loops_size(); ++loop)
    if (written(loop).ivdep)
      context.add_independent(loop);
  return context;
}

std::optional<std::string> TuningContext::faultOf(const v1::Variant &variant, const wire::Built &built,
                                                  double tolerance) const {
  wire::Check check;
  *check.add_variants() = toCheck(variant, built);
  check.set_tolerance(tolerance);
  bool complete = true;
  for (unsigned workload = 0; workload < workloads.size(); ++workload) {
    if (!workloads[workload].repeatable())
      continue;
    check.set_workload(workload);
    check.set_seconds(deadline.left() / 2);
    const wire::Checks checks = runner.check(check);
    if (checks.results(0).outcome() != v1::Trial::MEASURED)
      return checks.results(0).detail();
    complete &= checks.complete();
  }
  return complete ? std::optional("") : std::nullopt;
}

std::vector<wire::Built> TuningContext::build(const std::vector<wire::Job> &jobs, double seconds) const {
  wire::Build request;
  request.mutable_jobs()->Add(jobs.begin(), jobs.end());
  // A hint may multiply the default's compile time, but few that do are fast.
  constexpr double slowestCompile = 5;
  // Each guarded nest is a copy more.
  std::ptrdiff_t nests = 1;
  for (const wire::Job &job : jobs)
    nests = std::max(nests, std::ranges::count_if(job.variant().hints(), [](const v1::LoopHint &each) {
                       const Settings guards = guardsOf(readSettings(decode(each.hint())));
                       return guards != Settings{} && !guards.enclosed;
                     }));
  request.set_seconds_each(((goals.exhaustive ? slowestCompile : 0.5) * static_cast<double>(nests)) +
                           (slowestCompile * openSeconds));
  request.set_seconds_in_all(seconds);
  for (wire::Job &job : *request.mutable_jobs())
    if (job.product() == wire::Job::QUICK && goals.log.wants(Stage::Passes))
      job.set_in_words(true);
  const wire::Builds builds = runner.build(request);
  for (int index = 0; index < builds.builds_size(); ++index)
    for (const std::string &line : builds.builds(index).trace())
      goals.log(Stage::Passes, nameOf(jobs[index].variant()), ": ", line);
  return {builds.builds().begin(), builds.builds().end()};
}

wire::Times TuningContext::race(unsigned workload, const std::vector<unsigned> &numbers, unsigned rounds,
                                bool rotating, Heat::Purpose purpose) const {
  wire::Race request;
  request.set_workload(workload);
  request.mutable_numbers()->Add(numbers.begin(), numbers.end());
  request.set_rounds(rounds);
  request.set_rotating(rotating);
  request.set_deciding(purpose == Heat::Purpose::Deciding || purpose == Heat::Purpose::Probing);
  request.set_cold(purpose == Heat::Purpose::Cold);
  request.set_probing(purpose == Heat::Purpose::Probing);
  wire::Times times = runner.race(request);
  if (purpose == Heat::Purpose::Screening && workload < workloads.size())
    observedRound[{workload, rotating}] = times.seconds_per_round();
  return times;
}

double TuningContext::longestCall() const {
  double longest = 0;
  for (const wire::Prepared &workload : workloads)
    longest = std::max(longest, workload.report().nanoseconds_per_call() * 1e-9);
  return longest;
}

double TuningContext::allCalls() const {
  double all = 0;
  for (const wire::Prepared &workload : workloads)
    all += workload.report().nanoseconds_per_call() * 1e-9;
  return all;
}

bool TuningContext::inputsRotate() const {
  constexpr double longestRotated = 10e6;
  return std::ranges::any_of(workloads, [](const wire::Prepared &each) {
    return each.report().nanoseconds_per_call() < longestRotated;
  });
}

double TuningContext::secondsPerRound(bool deciding, double speedup) const {
  // A short call is sampled at four places, each after a warm-up; a long one once.
  constexpr double shortCallsPerRound = 8;
  constexpr double longestShortRound = 1.6e-3;
  constexpr double longCallsPerRound = 1.3;
  // A deciding sample is twice as long.
  const double length = deciding ? 2 : 1;
  const double overhead = length * 100e-6 * static_cast<double>(workloads.size());
  double calls = 0;
  for (const wire::Prepared &workload : workloads) {
    const double call = workload.report().nanoseconds_per_call() * 1e-9;
    calls += std::max(std::min(shortCallsPerRound * call, longestShortRound), longCallsPerRound * call);
  }
  // Restoring inputs can take longer than the calls. The weights are the parts of the rounds of each kind.
  double observed = 0;
  for (const auto &[condition, each] : observedRound)
    observed += length * each * (condition.second ? 0.4 : 0.7);
  return std::max(observed / (calls + overhead), 1.0) * ((calls / speedup) + overhead);
}

unsigned stepOf(const v1::Effect &effect) {
  std::uint64_t step = 1;
  for (const unsigned factor : {effect.width(), effect.interleave(), effect.unroll(), effect.jam()})
    step = std::min<std::uint64_t>(step * std::max(factor, 1U), INT16_MAX);
  return step;
}

wire::Job jobOf(const v1::Variant &variant, wire::Job::Product product) {
  wire::Job job;
  *job.mutable_variant() = variant;
  job.set_product(product);
  return job;
}

std::string nameOf(const v1::Variant &variant) {
  std::vector<std::string> parts;
  if (!variant.restricted().empty())
    parts.push_back("restrict " + absl::StrJoin(variant.restricted(), ", "));
  for (const v1::LoopHint &each : variant.hints())
    parts.push_back(absl::StrCat(variant.hints_size() > 1 ? absl::StrCat("loop ", each.loop(), ": ") : "",
                                 summarize(decode(each.hint()))));
  return absl::StrJoin(parts, "; ");
}

LogRatios ratiosOf(const wire::Times &times, int arm) {
  return logRatios(times.arms(0).nanoseconds_per_call(), times.arms(arm).nanoseconds_per_call());
}

} // namespace looptune
