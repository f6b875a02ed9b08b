#include "daemon/verdicts/tuning.h"
#include "proto/hint_codec.h"
#include "tests/daemon/search/simulated_runner.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

using Situation = SimulatedRunner::Situation;

constexpr unsigned outer = 0;
constexpr unsigned inner = 1;

/// A nest of two loops whose outer one may have any nest hint, and in which each plan seems to halve the
/// cost.
class Schedules : public testing::Test {
protected:
  Schedules() {
    runner.function.mutable_loops(inner)->set_parent(outer);
    wire::LoopStudy &loop = *runner.study.mutable_loops(outer);
    loop.add_children(inner);
    loop.mutable_guards()->set_countable(true);
    v1::LoopModel &model = *loop.mutable_model();
    model.set_innermost(false);
    model.add_nest_hints("outer_vectorize");
    model.add_nest_hints("outer_interchange");
    model.set_may_be_lanes(true);
    model.set_may_be_jammed(true);
    model.set_may_be_interchanged(true);
    model.set_may_be_rescheduled(true);
    runner.cost = [](const Situation &) { return 0.5; };
  }

  /// The outer loop's hint in the lock.
  Settings tune() {
    v1::FunctionReport report;
    tuneFunction(
        runner, runner.function, Goals(v1::TuneRequest()), Deadline(1000), [](const char *, double) {},
        report);
    return readSettings(decode(report.loops(outer).for_lock().annotation().hint()));
  }

  [[nodiscard]] bool compiled(auto member) const {
    return std::ranges::any_of(runner.built, [&](const wire::Job &job) {
      return std::ranges::any_of(job.variant().hints(), [&](const v1::LoopHint &each) {
        return static_cast<bool>(readSettings(decode(each.hint())).*member);
      });
    });
  }

  SimulatedRunner runner{2};
};

TEST_F(Schedules, ClimbFromTheCheapestWidthToTheFastest) {
  runner.cost = [](const Situation &now) { return now.on(outer).outerWidth == 8 ? 0.4 : 0.5; };
  runner.speedup = [](const Situation &now) {
    const std::map<unsigned, double> byWidth{{0, 1}, {4, 2}, {8, 4}, {16, 6}, {32, 8}, {64, 5}};
    return byWidth.at(now.on(outer).outerWidth);
  };
  EXPECT_EQ(tune().outerWidth, 32U);
}

TEST_F(Schedules, AnInterchangeCanWin) {
  runner.speedup = [](const Situation &now) { return now.on(outer).interchange ? 5 : 1; };
  EXPECT_TRUE(tune().interchange);
}

TEST_F(Schedules, PollyCanBeatAModestGain) {
  runner.speedup = [](const Situation &now) {
    return now.on(outer).polly ? 4 : 1 + (0.5 * (now.on(outer).outerJam > 0 ? 1 : 0));
  };
  EXPECT_TRUE(tune().polly);
}

TEST_F(Schedules, WhatHasNoPlanIsNeverCompiled) {
  runner.cost = [](const Situation &now) {
    return now.on(outer).outerWidth + now.on(inner).outerWidth > 0 ? std::nullopt : std::optional(0.5);
  };
  runner.speedup = [](const Situation &now) { return now.on(outer).outerJam > 0 ? 2 : 1; };
  EXPECT_GT(tune().outerJam, 0U);
  EXPECT_FALSE(compiled(&Settings::outerWidth));
}

TEST_F(Schedules, ALowCostAloneIsNoWin) {
  EXPECT_EQ(tune(), Settings{});
  EXPECT_TRUE(compiled(&Settings::outerWidth));
}

} // namespace
} // namespace looptune
