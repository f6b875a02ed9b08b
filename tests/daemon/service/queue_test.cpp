#include "daemon/service/queue.h"
#include "daemon/service/rejection.h"
#include "support/timing_gate.h"

#include <gmock/gmock.h>

#include <future>
#include <latch>
#include <thread>

namespace looptune {
namespace {

using namespace std::chrono_literals;

const auto never = [] { return false; };

/// Jobs that are all in the queue before the first runs. A name is a client's letter and a number.
std::string orderOfTurns(const std::vector<std::pair<std::string, int>> &namesAndTurns) {
  Queue queue(64);
  std::string order;
  std::vector<std::unique_ptr<Queue::Place>> places;
  for (const auto &[name, turns] : namesAndTurns)
    places.push_back(std::make_unique<Queue::Place>(queue, name.substr(0, 1)));
  std::vector<std::jthread> jobs;
  for (std::size_t at = 0; at < places.size(); ++at)
    jobs.emplace_back([&, at] {
      for (int turn = 0; turn < namesAndTurns[at].second; ++turn) {
        places[at]->takeTurn(never, [] {});
        order += namesAndTurns[at].first + " ";
      }
      places[at].reset();
    });
  jobs.clear();
  return order;
}

TEST(Queue, ClientsTakeTurnsAndEachKeepsItsOwnOrder) {
  EXPECT_EQ(orderOfTurns({{"a1", 1}, {"a2", 1}, {"a3", 1}, {"b1", 1}, {"b2", 1}, {"c1", 1}}),
            "a1 b1 c1 a2 b2 a3 ");
}

TEST(Queue, AJobOfManyFunctionsLetsOtherClientsInBetween) {
  EXPECT_EQ(orderOfTurns({{"a1", 3}, {"a2", 1}, {"b1", 1}}), "a1 b1 a1 a1 a2 ");
}

TEST(Queue, RefusesPastItsBoundAndPastAClientsShare) {
  Queue queue(5);
  std::list<Queue::Place> places;
  const auto refusalOf = [&](const char *client) -> std::string {
    try {
      places.emplace_back(queue, client);
      return "";
    } catch (const Rejection &refusal) {
      EXPECT_EQ(refusal.code, absl::StatusCode::kResourceExhausted);
      EXPECT_GE(refusal.retrySeconds, 1);
      return refusal.what();
    }
  };
  EXPECT_EQ(refusalOf("a") + refusalOf("a"), "");
  EXPECT_THAT(refusalOf("a"), testing::HasSubstr("2 jobs of one client; try again in"));
  EXPECT_EQ(refusalOf("b") + refusalOf("c") + refusalOf("d"), "");
  EXPECT_THAT(refusalOf("e"), testing::HasSubstr("full, with 5 jobs"));
  EXPECT_EQ(queue.waiting(), 4U);
  places.pop_front();
  EXPECT_EQ(refusalOf("e"), "");
}

TEST(Queue, AWaitCanBeCancelled) {
  Queue queue(8);
  const Queue::Place first(queue, "a");
  Queue::Place second(queue, "b");
  bool told = false;
  EXPECT_THROW(second.takeTurn([&] { return told; }, [&] { told = true; }), Cancelled);
}

TEST(TimingGate, ARaceHoldsBackCompilesButNoReading) {
  TimingGate gate;
  std::atomic<bool> compiled = false;
  std::jthread other;
  const double overlap = gate.time([&] {
    std::latch asked(1);
    other = std::jthread([&, once = true]() mutable {
      gate.compile([&] { return std::exchange(once, false) && (asked.count_down(), false); },
                   [&] { compiled = true; });
    });
    asked.wait();
    gate.read(never, [] { std::this_thread::sleep_for(1ms); });
    EXPECT_FALSE(compiled);
  });
  other.join();
  EXPECT_TRUE(compiled);
  EXPECT_GT(overlap, 0);
  EXPECT_EQ(gate.time([] { std::this_thread::sleep_for(1ms); }), 0);
}

} // namespace
} // namespace looptune
