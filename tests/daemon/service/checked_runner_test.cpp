#include "proto/failure.h"
#include "tests/daemon/service/tampering_runner.h"

#include <gmock/gmock.h>

#include <cmath>

namespace looptune {
namespace {

template <typename Reply>
std::string outcomeOf(const std::function<void(Reply &)> &tamper) try {
  TamperingRunner runner([&](google::protobuf::Message &reply) {
    if (auto *wanted = dynamic_cast<Reply *>(&reply))
      tamper(*wanted);
  });
  return v1::Verdict::Kind_Name(runner.tune().loops(0).verdict().kind());
} catch (const Failure &failure) {
  return failure.what();
}

TEST(CheckedRunner, PassesAnHonestWorker) {
  EXPECT_EQ(outcomeOf<wire::Times>([](auto &) {}), "FASTER");
}

TEST(CheckedRunner, RefusesWhatWouldTakeTheSearchOutOfBounds) {
  for (const std::string &outcome : {
           outcomeOf<wire::Description>([](auto &reply) { reply.mutable_functions(0)->add_selected(7); }),
           outcomeOf<wire::Study>([](auto &reply) { reply.mutable_loops(0)->add_children(7); }),
           outcomeOf<wire::Study>([](auto &reply) { reply.mutable_loops(0)->add_called(7); }),
           outcomeOf<wire::Study>(
               [](auto &reply) { reply.mutable_loops(0)->mutable_cost()->clear_at_width(); }),
           outcomeOf<wire::Builds>([](auto &reply) { reply.add_builds(); }),
           outcomeOf<wire::Builds>(
               [](auto &reply) { reply.mutable_builds(0)->mutable_trial()->clear_effects(); }),
           outcomeOf<wire::Prepared>([](auto &reply) { reply.clear_iterations(); }),
           outcomeOf<wire::Checks>([](auto &reply) { reply.clear_results(); }),
           outcomeOf<wire::Times>([](auto &reply) { reply.add_arms(); }),
           outcomeOf<wire::Times>([](auto &reply) { reply.set_cores(0); }),
           outcomeOf<wire::Times>([](auto &reply) { reply.clear_probe_seconds(); }),
           outcomeOf<wire::Times>([](auto &reply) { reply.clear_quickest_probe_seconds(); }),
           outcomeOf<wire::Times>(
               [](auto &reply) { reply.mutable_arms(0)->set_nanoseconds_per_call(0, NAN); }),
       })
    EXPECT_THAT(outcome, testing::HasSubstr("malformed reply"));
}

TEST(CheckedRunner, TheSearchTakesAnyEffectThatPasses) {
  EXPECT_EQ(outcomeOf<wire::Study>([](auto &reply) {
              v1::Effect &effect = *reply.mutable_baseline()->mutable_trial()->mutable_effects(0);
              effect.set_width(65536);
              effect.set_interleave(65536);
            }),
            "FASTER");
}

TEST(CheckedRunner, AStoredReportMustFitItsFunction) {
  TamperingRunner runner([](auto &) {});
  v1::FunctionReport report = runner.tune();
  EXPECT_TRUE(fits(report, runner.function));
  report.mutable_loops(0)->mutable_loop()->set_id(1);
  EXPECT_FALSE(fits(report, runner.function));
}

} // namespace
} // namespace looptune
