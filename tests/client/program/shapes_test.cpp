#include "client/program/shapes.h"
#include "passes/hint/spelling.h"

#include <gtest/gtest.h>

namespace looptune {
namespace {

Burst burstOf(std::uint64_t trips, std::uint64_t work, double standsFor) {
  return {.calls = {{.header = {.work = work, .trips = trips}}},
          .standsFor = standsFor,
          .work = 1,
          .accesses = 1};
}

TEST(Shapes, PartAtAWideGapWithTimeOnBothSides) {
  const Burst narrow = burstOf(64, 640, 30);
  const Burst wide = burstOf(64, 64000, 60);
  const Burst wider = burstOf(70, 80000, 10);
  const auto shapes = partByShape({&wide, &narrow, &wider}).value_or(std::array<CallShape, 2>());
  EXPECT_EQ(shapes[0].calls, std::set{narrow.calls.data()});
  EXPECT_DOUBLE_EQ(shapes[1].part, 0.7);
  EXPECT_FALSE(partByShape({&wide, &wider}));
  const Burst rare = burstOf(2, 20, 1);
  EXPECT_FALSE(partByShape({&wide, &rare}));
}

TEST(Shapes, MayTakeTurnsWithinABurst) {
  Burst both = burstOf(4, 1000, 8);
  both.calls.push_back({.header = {.work = 3000, .trips = 500}});
  const Burst few = partByShape({&both}).value_or(std::array<CallShape, 2>())[0].within(both);
  ASSERT_EQ(few.calls.size(), 1U);
  EXPECT_DOUBLE_EQ(few.importance(), 2);
}

/// Loop 1 holds loop 2, whose trip count is given.
ShapeWinner winnerOf(double trips, double speedup, const std::map<Mark, const char *> &hints) {
  ShapeWinner winner{.part = 0.5, .speedup = speedup, .trips = {{1, 100}, {2, trips}}};
  for (const auto &[mark, hint] : hints)
    winner.option.hints[mark].hint = parseHint(hint);
  return winner;
}

std::string joined(const ShapeWinner &one, const ShapeWinner &other, double together) {
  return nameOf(
      joinShapes({one, other}, together, {{2, 1}}, [](Mark) { return LockEntry(); }).value_or(Option()));
}

TEST(Shapes, EachGetItsPlanBehindATestOfTheCountThatDiffers) {
  const ShapeWinner few = winnerOf(4, 4, {{1, "guard(no_overlap) outer_vectorize(8)"}});
  const ShapeWinner many = winnerOf(400, 4, {{2, "vectorize_width(16)"}});
  EXPECT_EQ(joined(few, many, 2), "outer_vectorize(8) guard(no_overlap) else no hint with "
                                  "guard_max_trips(40) guard(enclosed) else vectorize_width(16)");
  EXPECT_EQ(joined(winnerOf(4, 1, {}), many, 1), "vectorize_width(16) guard_min_trips(41)");
  EXPECT_EQ(joined(many, few, 2), "guard_min_trips(1) else outer_vectorize(8) guard(no_overlap) with "
                                  "vectorize_width(16) guard_min_trips(41) guard(enclosed) else no hint");
  EXPECT_EQ(joined(few, many, 3.9), "");
  EXPECT_EQ(joined(few, winnerOf(5, 4, {{2, "vectorize_width(16)"}}), 2), "");
}

} // namespace
} // namespace looptune
