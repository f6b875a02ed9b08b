#include "daemon/verdicts/copies.h"
#include "daemon/verdicts/tuning.h"
#include "passes/hint/spelling.h"
#include "proto/hint_codec.h"
#include "tests/daemon/search/simulated_runner.h"

#include <gmock/gmock.h>

#include <set>
#include <span>

namespace looptune {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using Situation = SimulatedRunner::Situation;

void tune(SimulatedRunner &runner, const v1::TuneRequest &request, v1::FunctionReport &report,
          double budget = 1000) {
  tuneFunction(
      runner, runner.function, Goals(request), Deadline(budget), [](const char *, double) {}, report);
}

v1::FunctionReport tune(SimulatedRunner &runner, const v1::TuneRequest &request = {}) {
  v1::FunctionReport report;
  tune(runner, request, report);
  return report;
}

v1::Verdict verdictOf(SimulatedRunner &runner, const v1::TuneRequest &request = {}) {
  return tune(runner, request).loops(0).verdict();
}

Settings winnerOf(const v1::Verdict &verdict) {
  return readSettings(decode(verdict.annotation().hint()));
}

v1::TuneRequest withSizes(std::initializer_list<int> sizes) {
  v1::TuneRequest request;
  for (const int size : sizes)
    request.add_workloads()->add_arguments()->set_constant(std::to_string(size));
  return request;
}

/// Width 32 is twice as fast on long loops and far slower on short ones.
double wideBet(const Situation &now) {
  if (now.on(0).width != 32)
    return 1;
  return now.trips >= 100 ? 2 : 0.3;
}

TEST(Tuning, ClimbsToAHintThatTheOpeningLacks) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) {
    return now.on(0).width == 16 ? (now.on(0).interleave == 8 ? 1.5 : 1.2) : 1;
  };
  const v1::Verdict verdict = verdictOf(runner);
  EXPECT_EQ(winnerOf(verdict).width, 16U);
  EXPECT_EQ(winnerOf(verdict).interleave, 8U);
  EXPECT_LT(verdict.measurement().speedup().low(), 1.5);
  EXPECT_GT(verdict.measurement().speedup().high(), 1.5);
}

TEST(Tuning, FindsNoWinInNoise) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    SimulatedRunner runner(1, seed);
    runner.noise = 0.1;
    EXPECT_EQ(verdictOf(runner).kind(), v1::Verdict::KEEP_DEFAULT) << seed;
  }
}

TEST(Tuning, ReportsTheExperimentsFigureAndNeverTheSearchs) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) { return now.on(0).width == 32 && !now.deciding ? 2 : 1; };
  EXPECT_THAT(verdictOf(runner).reason(), HasSubstr("no hint is sure to gain 3%"));
}

TEST(Tuning, ShowsEachVariantWithTheExperimentsFigureAndATimeToMatch) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) { return now.on(0).width == 32 && !now.deciding ? 2 : 1; };
  const v1::FunctionReport report = tune(runner);
  ASSERT_TRUE(std::ranges::any_of(report.trials(), &v1::Trial::decided));
  for (const v1::Trial &trial : report.trials()) {
    EXPECT_NEAR(trial.nanoseconds_per_call() * trial.search_speedup(),
                report.workloads(0).nanoseconds_per_call(), 1e-6);
    EXPECT_LT(trial.decided() ? trial.search_speedup() : 1, 1.1);
  }
}

TEST(Tuning, CountsAWinAtAClampedWidthUnderTheWidthThatLlvmUsed) {
  for (const wire::Job::Product product : {wire::Job::QUICK, wire::Job::EXACT}) {
    SimulatedRunner runner;
    runner.widest = 2;
    runner.clampsFrom = product;
    runner.speedup = [](const Situation &now) { return now.on(0).width > 1 ? 1.4 : 1; };
    const v1::Verdict verdict = verdictOf(runner);
    EXPECT_EQ(verdict.kind(), v1::Verdict::FASTER);
    EXPECT_EQ(winnerOf(verdict).width, 2U);
  }
}

TEST(Tuning, SettlesNoExperimentThatTheBudgetShortened) {
  SimulatedRunner runner;
  runner.speedup = wideBet;
  runner.secondsPerRound = 1;
  v1::FunctionReport report;
  tune(runner, {}, report, 500);
  EXPECT_TRUE(isFaster(report.loops(0)));
  EXPECT_FALSE(report.settled());
  EXPECT_NEAR(report.limited_to_seconds(), 500, 10);
  report.Clear();
  tune(runner, {}, report, 5000);
  EXPECT_TRUE(report.settled());
}

TEST(Tuning, ClaimsNoSmallWinThatThereWasNoTimeToWatch) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) { return now.on(0).width == 32 ? 1.15 : 1; };
  v1::FunctionReport report;
  tune(runner, {}, report, 0.11);
  EXPECT_THAT(report.loops(0).verdict().reason(), HasSubstr("the budget ran out"));
  EXPECT_FALSE(report.settled());
  EXPECT_EQ(report.limited_to_seconds(), 0);
}

TEST(Tuning, TriesScalarCodeWhereVectorCodeScatters) {
  SimulatedRunner runner;
  v1::LoopModel::Slice &slice = *runner.study.mutable_loops(0)->mutable_model()->add_slices();
  slice.set_pattern(v1::LoopModel::Slice::STRIDED);
  runner.speedup = [](const Situation &now) { return now.on(0).width == 1 ? 1.6 : 1; };
  EXPECT_EQ(winnerOf(verdictOf(runner)).width, 1U);
}

TEST(Tuning, TriesScalarCodeAlsoWhereTheBodyIsTooLargeToUnroll) {
  SimulatedRunner runner;
  runner.study.mutable_loops(0)->mutable_model()->add_slices()->set_pattern(v1::LoopModel::Slice::STRIDED);
  runner.study.mutable_loops(0)->mutable_cost()->set_instructions(1000);
  runner.speedup = [](const Situation &now) { return now.on(0).width == 1 ? 1.6 : 1; };
  EXPECT_EQ(winnerOf(verdictOf(runner)).width, 1U);
}

TEST(Tuning, HeedsTheLeastGain) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) { return now.on(0).width == 32 ? 1.1 : 1; };
  v1::TuneRequest request;
  EXPECT_EQ(verdictOf(runner, request).kind(), v1::Verdict::FASTER);
  request.set_min_gain(0.12);
  EXPECT_EQ(verdictOf(runner, request).kind(), v1::Verdict::KEEP_DEFAULT);
}

TEST(Tuning, SettlesNothingWhenTheControlDisagrees) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) {
    return now.on(0).width == 32 || (now.deciding && now.arm == 1) ? 1.1 : 1;
  };
  const v1::FunctionReport report = tune(runner);
  EXPECT_THAT(report.loops(0).verdict().reason(), HasSubstr("too noisy"));
  EXPECT_FALSE(report.settled());
}

TEST(Tuning, AnotherVariantsLargeLossExcusesNoNoise) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) {
    if (now.deciding && now.arm == 3)
      return 0.3;
    return now.on(0).width == 32 || (now.deciding && now.arm == 1) ? 1.1 : 1;
  };
  EXPECT_TRUE(tune(runner).noisy());
}

TEST(Tuning, DistrustsAWinThatOneCoreLacksOrOneBlockReverses) {
  const auto reasonWith = [](std::array<double, 4> byBlock) {
    SimulatedRunner runner;
    runner.noise = 1e-3;
    runner.speedup = [&](const Situation &now) {
      if (now.on(0).width != 32)
        return 1.0;
      return now.deciding && !now.rotating ? byBlock.at(now.block) : 1.2;
    };
    return verdictOf(runner).reason();
  };
  EXPECT_THAT(reasonWith({1.2, 1.01, 1.2, 1.01}), HasSubstr("no hint is sure to gain"));
  EXPECT_THAT(reasonWith({1.2, 1.2, 0.97, 1.2}), HasSubstr("slower on this machine at some moments"));
}

v1::FunctionReport tuneOnSharedCore(double alone, double shared,
                                    const std::function<bool(unsigned)> &sharedAt) {
  SimulatedRunner runner;
  runner.noise = 1e-3;
  runner.sharedAt = sharedAt;
  runner.speedup = [&](const Situation &now) {
    return now.on(0).width != 32 ? 1 : now.shared ? shared : alone;
  };
  return tune(runner);
}

TEST(Tuning, WaitsForACoreOfItsOwnAndWantsTheWinThere) {
  const auto seldomAlone = [](unsigned round) { return round < 1200 || round % 25 != 0; };
  EXPECT_THAT(tuneOnSharedCore(0.9, 1.2, seldomAlone).loops(0).verdict().reason(),
              HasSubstr("slower on a core that no other thread is using (0.90x)"));
  EXPECT_THAT(tuneOnSharedCore(1.01, 1.2, seldomAlone).loops(0).verdict().reason(),
              HasSubstr("measured 1.20x (1.01 to 1.20)"));
  const v1::FunctionReport both = tuneOnSharedCore(1.1, 1.2, seldomAlone);
  EXPECT_EQ(both.loops(0).verdict().kind(), v1::Verdict::FASTER);
  EXPECT_NEAR(both.loops(0).verdict().measurement().speedup().low(), 1.1, 0.01);
  EXPECT_THAT(both.notes(), testing::IsEmpty());
}

TEST(Tuning, DistrustsAWinThatASharedCoreReverses) {
  EXPECT_THAT(
      tuneOnSharedCore(1.2, 0.9, [](unsigned round) { return round > 400; }).loops(0).verdict().reason(),
      HasSubstr("slower on a core that another thread is using (0.90x)"));
}

TEST(Tuning, JudgesACoreThatIsAlwaysSharedAsItIsAndSaysSo) {
  const v1::FunctionReport report = tuneOnSharedCore(0.9, 1.2, [](unsigned) { return true; });
  EXPECT_EQ(report.loops(0).verdict().kind(), v1::Verdict::FASTER);
  EXPECT_THAT(report.notes(), testing::ElementsAre(HasSubstr("another thread used the core all the time")));
}

TEST(Tuning, DistrustsAWinThatTheBranchPredictorLearned) {
  for (const double whenFresh : {0.2, 1.0}) {
    SimulatedRunner runner;
    runner.study.mutable_baseline()->set_branches_on_data(true);
    runner.speedup = [&](const Situation &now) {
      if (now.on(0).width != 32)
        return 1.0;
      return now.rotating && now.deciding ? whenFresh : 1.5;
    };
    EXPECT_EQ(verdictOf(runner).kind(), v1::Verdict::KEEP_DEFAULT) << whenFresh;
  }
}

TEST(Tuning, DisqualifiesAWrongResultAndLeavesAReproducer) {
  SimulatedRunner runner;
  runner.speedup = wideBet;
  runner.checked = [](const Settings &) { return v1::Trial::WRONG_RESULT; };
  const v1::FunctionReport report = tune(runner);
  EXPECT_EQ(report.loops(0).verdict().reason(), "the faster hints failed their checks");
  const auto wrong = std::ranges::find(report.trials(), v1::Trial::WRONG_RESULT, &v1::Trial::outcome);
  ASSERT_NE(wrong, report.trials().end());
  EXPECT_THAT(wrong->reproducer(), AllOf(HasSubstr("vectorize_width(32)"), testing::EndsWith("\nthe IR")));
}

TEST(Tuning, TimesIdenticalCodeOnce) {
  SimulatedRunner runner;
  runner.code = [](const v1::Variant &) { return "always the same"; };
  const v1::FunctionReport report = tune(runner);
  EXPECT_EQ(std::ranges::count(report.trials(), v1::Trial::DUPLICATE, &v1::Trial::outcome),
            report.trials_size() - 1);
  EXPECT_EQ(runner.roundsTimed.size(), 2U);
}

TEST(Tuning, DropsClearLosersAfterAFewRounds) {
  SimulatedRunner runner;
  runner.speedup = [](const Situation &now) { return now.hints.empty() ? 1 : 0.5; };
  tune(runner);
  runner.roundsTimed.erase(0);
  EXPECT_THAT(runner.roundsTimed,
              AllOf(testing::SizeIs(testing::Gt(4)), testing::Each(testing::Pair(testing::_, 4))));
}

TEST(Tuning, StatesTheTripCountsAtWhichAWinHolds) {
  SimulatedRunner runner;
  runner.speedup = wideBet;
  const v1::Verdict madeUp = verdictOf(runner);
  EXPECT_EQ(madeUp.holds_from(), 100);
  EXPECT_EQ(madeUp.holds_to(), 64000);
  EXPECT_EQ(madeUp.needs_argument(), "n");
  EXPECT_EQ(verdictOf(runner, withSizes({768})).needs_argument(), "");
}

TEST(Tuning, ShowsTheTradeOffWhenAHintSlowsOneWorkload) {
  SimulatedRunner runner;
  runner.speedup = wideBet;
  runner.noise = 1e-4;
  EXPECT_THAT(verdictOf(runner, withSizes({16, 4096, 65536})).reason(),
              HasSubstr("0.30x at 16, 2.00x at 4096, 2.00x at 65536"));
  EXPECT_EQ(verdictOf(runner, withSizes({256, 65536})).measurement().by_workload_size(), 2);
}

TEST(Tuning, GivesATieToWhatDoesBestOnShortLoops) {
  SimulatedRunner runner;
  runner.noise = 1e-3;
  runner.speedup = [](const Situation &now) {
    const Settings hint = now.on(0);
    if (hint.interleave != 4 || hint.unroll != Settings::Unroll::Unset || hint.unrollCount > 0)
      return 1.0;
    return hint.width == 16 ? 1.99 : wideBet(now);
  };
  EXPECT_EQ(winnerOf(verdictOf(runner)).width, 16U);
}

TEST(Tuning, TunesLoopsOneByOneAndConfirmsThemTogether) {
  const auto gains = [](const Situation &now) {
    return (now.on(0).width == 32 ? 1.5 : 1) * (now.on(2).width == 16 ? 1.2 : 1);
  };
  SimulatedRunner one;
  one.speedup = gains;
  tune(one);
  SimulatedRunner three(3);
  three.speedup = gains;
  const v1::FunctionReport report = tune(three);
  EXPECT_EQ(winnerOf(report.loops(0).verdict()).width, 32U);
  EXPECT_EQ(report.loops(1).verdict().kind(), v1::Verdict::KEEP_DEFAULT);
  EXPECT_EQ(winnerOf(report.loops(2).verdict()).width, 16U);
  EXPECT_NEAR(report.loops(0).verdict().measurement().speedup().estimate(), 1.8, 0.05);
  EXPECT_LT(three.built.size(), 4 * one.built.size());
}

TEST(Tuning, GivesReorderingAsAdviceUnlessItIsAllowed) {
  SimulatedRunner runner;
  runner.study.mutable_loops(0)->mutable_model()->set_reorders("a sum");
  runner.speedup = [](const Situation &now) { return now.on(0).width > 1 ? 8 : 1; };
  v1::TuneRequest request;
  *request.add_tries() = encode(parseHint("vectorize_width(4)"));
  const v1::Verdict strict = verdictOf(runner, request);
  EXPECT_EQ(strict.kind(), v1::Verdict::KEEP_DEFAULT);
  ASSERT_EQ(strict.advice_size(), 1);
  EXPECT_THAT(strict.advice(0).text(), testing::StartsWith("--allow reassoc: "));
  request.mutable_allow()->set_reassoc(true);
  EXPECT_TRUE(verdictOf(runner, request).classes().reassoc());
}

TEST(Tuning, NeverBuildsARefusedIvdepEvenIfAllowedAndAskedFor) {
  SimulatedRunner runner;
  runner.study.mutable_loops(0)->mutable_model()->set_ivdep_promise("all is well");
  runner.study.mutable_loops(0)->mutable_model()->set_ivdep_refusal("it is not");
  v1::TuneRequest request;
  request.mutable_allow()->set_ivdep(true);
  request.set_exhaustive(true);
  *request.add_tries() = encode(parseHint("vectorize(assume_safety)"));
  EXPECT_EQ(tune(runner, request).trials(0).detail(), "ivdep is refused: it is not");
  for (const wire::Job &job : runner.built)
    EXPECT_THAT(job.DebugString(), Not(HasSubstr("parallel_accesses")));
}

TEST(Tuning, TriesAllThirtyFivePairsWhenExhaustive) {
  SimulatedRunner runner;
  v1::TuneRequest request;
  request.set_exhaustive(true);
  const v1::FunctionReport report = tune(runner, request);
  std::set<std::pair<unsigned, unsigned>> pairs;
  for (const v1::Trial &trial : report.trials())
    if (const Settings hint = readSettings(decode(trial.variant().hints(0).hint()));
        hint.width > 0 && hint.interleave > 0)
      pairs.emplace(hint.width, hint.interleave);
  EXPECT_EQ(pairs.size(), 35U);
}

TEST(Tuning, ResumesAnInterruptedSearchFromItsTrials) {
  SimulatedRunner first;
  first.speedup = wideBet;
  first.beforeBuild = [builds = 0]() mutable {
    if (++builds == 2)
      throw std::runtime_error("interrupted");
  };
  v1::FunctionReport report;
  EXPECT_THROW(tune(first, {}, report), std::runtime_error);
  ASSERT_EQ(report.trials_size(), std::ssize(first.built) - 1);

  SimulatedRunner second;
  second.speedup = wideBet;
  tune(second, {}, report);
  EXPECT_EQ(winnerOf(report.loops(0).verdict()).width, 32U);
  for (const wire::Job &again : std::span(second.built).subspan(1))
    for (const wire::Job &before : first.built)
      EXPECT_NE(again.DebugString(), before.DebugString());
}

TEST(Tuning, KeepsAPragmaFromACopyThatItWouldSlow) {
  SimulatedRunner runner;
  wire::Copy &copy = *runner.function.add_copies();
  copy.set_name("caller");
  (*copy.mutable_loop_ids())[0] = 0;
  runner.speedup = wideBet;
  v1::FunctionReport report = tune(runner);
  runner.noise = 1e-4;
  const auto conflictAt = [&](int size) {
    EXPECT_TRUE(checkCopies(runner, runner.function, Goals(withSizes({size})), Deadline(1000), report));
    return report.loops(0).verdict().pragma_conflict();
  };
  EXPECT_EQ(conflictAt(24), "a pragma would also reach caller, where it runs at 0.30x");
  EXPECT_EQ(conflictAt(4096), "");
}

TEST(Tuning, SaysSoWhenTheBudgetAllowsNothing) {
  SimulatedRunner runner;
  runner.speedup = wideBet;
  v1::FunctionReport report;
  tune(runner, {}, report, 0);
  EXPECT_THAT(report.loops(0).verdict().reason(), HasSubstr("budget ran out"));
  EXPECT_FALSE(report.settled());
}

} // namespace
} // namespace looptune
