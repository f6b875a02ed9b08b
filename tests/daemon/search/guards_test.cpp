#include "daemon/session/trials.h"
#include "daemon/session/variants.h"
#include "daemon/verdicts/tuning.h"
#include "proto/hint_codec.h"
#include "tests/daemon/search/simulated_runner.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using testing::HasSubstr;
using Situation = SimulatedRunner::Situation;

v1::LoopReport tune(SimulatedRunner &runner, const v1::TuneRequest &request = {}) {
  v1::FunctionReport report;
  tuneFunction(runner, runner.function, Goals(request), Deadline(1000), [](const char *, double) {}, report);
  return report.loops(0);
}

Settings lockedIn(const v1::LoopReport &loop) {
  return readSettings(decode(loop.for_lock().annotation().hint()));
}

bool takesCopy(const Situation &now) {
  return now.trips >= now.on(0).minTrips && (now.on(0).maxTrips == 0 || now.trips <= now.on(0).maxTrips);
}

/// Width 32 gains between the two counts, and loses outside them.
std::function<double(const Situation &)> gainsBetween(double least, double most) {
  return [=](const Situation &now) {
    if (now.on(0).width != 32 || !takesCopy(now))
      return 1.0;
    return now.trips >= least && now.trips <= most ? 2 : 0.3;
  };
}

TEST(Guards, TheLockGetsALimitAtEachCliffAndThePragmaNone) {
  SimulatedRunner runner;
  runner.speedup = gainsBetween(80, 5000);
  const v1::LoopReport loop = tune(runner);
  EXPECT_THAT(loop.verdict().annotation().pragma(), HasSubstr("vectorize_width(32)"));
  EXPECT_FALSE(loop.for_lock().annotation().has_pragma());
  EXPECT_THAT(lockedIn(loop).minTrips, testing::AllOf(testing::Ge(80U), testing::Le(100U)));
  EXPECT_THAT(lockedIn(loop).maxTrips, testing::AllOf(testing::Ge(4000U), testing::Le(5000U)));
  for (const v1::Verdict::SizePoint &point : loop.for_lock().by_size())
    EXPECT_GT(point.speedup().estimate(), 0.9) << point.trip_count();
}

TEST(Guards, AWinnerWithNoCliffIsLockedAsItIs) {
  SimulatedRunner runner;
  runner.speedup = gainsBetween(0, 1e9);
  const v1::LoopReport loop = tune(runner);
  EXPECT_EQ(loop.for_lock().annotation().pragma(), loop.verdict().annotation().pragma());
  EXPECT_EQ(lockedIn(loop).width, 32U);
}

TEST(Guards, AWinnerWithACliffIsNotLockedIfItLosesItsGainBehindTheTest) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) {
    return now.on(0).minTrips > 0 ? 1 : gainsBetween(80, 1e9)(now);
  };
  const v1::LoopReport loop = tune(runner);
  EXPECT_EQ(loop.verdict().kind(), v1::Verdict::FASTER);
  EXPECT_EQ(loop.for_lock().kind(), v1::Verdict::KEEP_DEFAULT);
  EXPECT_THAT(loop.for_lock().reason(), HasSubstr("may lose at other trip counts"));
}

TEST(Guards, AHintThatSuitsOnlyTheLongWorkloadWinsBehindATest) {
  SimulatedRunner runner;
  runner.speedup = gainsBetween(80, 1e9);
  v1::TuneRequest request;
  for (const char *size : {"20", "1000"})
    request.add_workloads()->add_arguments()->set_constant(size);
  const v1::LoopReport loop = tune(runner, request);
  EXPECT_EQ(loop.verdict().kind(), v1::Verdict::KEEP_DEFAULT);
  EXPECT_EQ(loop.for_lock().kind(), v1::Verdict::FASTER);
  EXPECT_GT(lockedIn(loop).minTrips, 20U);
}

TEST(Guards, ACandidateThatCrashesWhileItPacesOthersGivesWayToTheDefault) {
  SimulatedRunner runner;
  runner.noise = 0;
  runner.speedup = [](const Situation &now) { return std::max(now.on(0).minTrips, 1U); };
  runner.crashes = [](const Situation &now) { return now.arm == 0 && now.on(0).minTrips > 0; };
  v1::TuneRequest request;
  request.add_workloads()->add_arguments()->set_constant("1e8");
  const Goals goals(request);
  const Deadline deadline(1000);
  TuningContext context = TuningContext::open(runner, runner.function, goals, deadline);
  context.prepare(1);
  Trials trials(context, {});
  const auto evaluate = [&](unsigned trips) {
    return trials.evaluate({with({}, 0, toHint(Settings{.minTrips = trips}))}, 0, 1000).at(0);
  };
  const Candidate *pacer = evaluate(4);
  EXPECT_NEAR(evaluate(3)->score(), 3, 1e-6);
  EXPECT_EQ(pacer->trial.outcome(), v1::Trial::CRASHED);
}

TEST(Guards, AGuardThatGainsNothingIsLeftOut) {
  SimulatedRunner runner;
  wire::GuardStudy &guards = *runner.study.mutable_loops(0)->mutable_guards();
  guards.set_no_overlap("`a` does not overlap `b`");
  guards.add_cpu_levels(3);
  runner.speedup = [](const Situation &now) { return now.on(0).cpuLevel == 3 ? 2 : 1; };
  const v1::LoopReport loop = tune(runner);
  EXPECT_EQ(lockedIn(loop), Settings{.cpuLevel = 3});
  EXPECT_EQ(loop.for_lock().guard().condition(), "the CPU has x86-64-v3");
  v1::TuneRequest request;
  request.set_no_guards(true);
  EXPECT_FALSE(tune(runner, request).has_for_lock());
}

TEST(Guards, LimitsKeepTheRunOfCountsAroundTheWorkload) {
  EXPECT_EQ(
      limitsAround(500, {{10, true}, {55, false}, {110, true}, {220, false}, {1000, false}, {9000, true}}),
      (TripLimits{199, 1101}));
  EXPECT_EQ(limitsAround(500, {{10, false}, {9000, false}}), TripLimits());
}

} // namespace
} // namespace looptune
