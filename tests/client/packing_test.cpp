#include "client/cluster/dispatcher.h"

#include <gtest/gtest.h>

namespace looptune {
namespace {

constexpr double secondsEach = 12;

TEST(Packing, AFewItemsShareATaskAndManyUseEveryNode) {
  const slurm::Partition partition{.nodes = 100, .mostTasks = 1000};
  EXPECT_EQ(pack(10, secondsEach, partition).tasks, 1);
  EXPECT_EQ(pack(25, secondsEach, partition).tasks, 3);
  EXPECT_EQ(pack(10'000, secondsEach, partition).tasks, 100);
  EXPECT_EQ(pack(10'000, secondsEach, partition).minutes, 21);
}

TEST(Packing, TheSitesLimitsHold) {
  const Packing brief = pack(1000, secondsEach, {.nodes = 2, .mostMinutes = 5, .mostTasks = 1000});
  EXPECT_EQ(brief.tasks, 50);
  EXPECT_EQ(brief.minutes, 5);
  const Packing few = pack(1000, secondsEach, {.nodes = 100, .mostMinutes = 30, .mostTasks = 4});
  EXPECT_EQ(few.tasks, 4);
  EXPECT_EQ(few.minutes, 30);
}

} // namespace
} // namespace looptune
