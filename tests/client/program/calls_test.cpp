// The recording runtime and the reader of its file, with C++ functions in the place of traced nests.
#include "client/program/profile/calls.h"
#include "client/record/dry_run.h"
#include "support/files.h"

#include <gmock/gmock.h>

#include <array>
#include <numeric>

namespace looptune {
namespace {

struct Frame {
  int *values;
  std::uint64_t count;
  std::uint64_t obstacleAt = ~std::uint64_t{0};
};

void increment(const char *bytes, std::uint64_t /*limit*/, char * /*results*/) {
  const auto &frame = *reinterpret_cast<const Frame *>(bytes);
  for (std::uint64_t at = 0; at < frame.count; ++at) {
    recording::looptune_record_iterate();
    if (at == frame.obstacleAt)
      recording::looptune_record_stop(7, nullptr);
    recording::looptune_record_load(reinterpret_cast<char *>(&frame.values[at]), sizeof(int));
    recording::looptune_record_store(reinterpret_cast<char *>(&frame.values[at]), sizeof(int));
    ++frame.values[at];
  }
}

class Calls : public testing::Test {
protected:
  Calls() { writeFile(file, ""); }

  /// As a recording build does before each call.
  void offer(const Frame &frame, recording::Site &which, recording::Credit &own) {
    own.left -= static_cast<std::int64_t>(frame.count);
    if (own.left < 0)
      recording::looptune_record_visit(&which, &own, reinterpret_cast<const char *>(&frame), frame.count,
                                       frame.count);
  }
  void offer(const Frame &frame) { offer(frame, site, credit); }

  std::map<std::uint64_t, SiteCalls> read() { return parseCalls(bytes = readFile(file)); }

  ScratchFolder folder;
  std::string file = folder.path() / "calls";
  std::string bytes;
  recording::Site site{.id = 1, .traced = increment, .file = file.c_str(), .frameBytes = sizeof(Frame)};
  recording::Credit credit{};
};

TEST_F(Calls, ACallIsRecordedAsItFoundItsMemoryAndLeavesNoTrace) {
  alignas(64) std::array<int, 64> values{};
  std::iota(values.begin(), values.end(), 0);
  const auto before = values;
  errno = EDOM;
  offer({&values[3], 20});
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(values, before);

  const v1::Recording::Call call = decodeCall(read().at(1).bursts.at(0).calls.at(0));
  EXPECT_EQ(call.iterations(), 0);
  ASSERT_EQ(call.memory_size(), 1);
  EXPECT_EQ(call.memory(0).address(), reinterpret_cast<std::uintptr_t>(values.data()));
  EXPECT_EQ(call.memory(0).contents(), std::string(reinterpret_cast<const char *>(values.data()), 128));
}

TEST_F(Calls, ALongCallIsCutShortAndStillStandsForItsWhole) {
  std::vector<int> values(4'000'000);
  offer({values.data(), values.size()});
  EXPECT_EQ(std::ranges::count(values, 0), values.size());
  const Burst burst = read().at(1).bursts.at(0);
  const std::uint64_t iterations = burst.calls.at(0).header.iterations;
  EXPECT_THAT(iterations, testing::AllOf(testing::Gt(100'000), testing::Lt(500'000)));
  EXPECT_NEAR(burst.standsFor / burst.work, 4e6 / static_cast<double>(iterations), 0.01);
}

/// Each iteration reads all the values.
void sweep(const char *bytes, std::uint64_t /*limit*/, char * /*results*/) {
  const auto &frame = *reinterpret_cast<const Frame *>(bytes);
  for (int row = 0; row < 1000; ++row) {
    recording::looptune_record_iterate();
    for (std::uint64_t at = 0; at < frame.count; ++at)
      recording::looptune_record_load(reinterpret_cast<char *>(&frame.values[at]), sizeof(int));
  }
}

TEST_F(Calls, HowMuchOfALongCallIsRecordedFollowsFromWhatItsLoopDoes) {
  using recording::Outermost;
  std::vector<int> values(2'000'000);
  std::uint64_t id = 1;
  const auto iterationsOf = [&](Outermost outermost, std::uint64_t count) -> std::uint64_t {
    recording::Site nest{.id = ++id,
                         .traced = sweep,
                         .file = file.c_str(),
                         .frameBytes = sizeof(Frame),
                         .hasChildren = 1,
                         .outermost = static_cast<std::uint64_t>(outermost)};
    recording::Credit own{};
    offer({values.data(), count}, nest, own);
    const std::vector<Burst> bursts = read().at(id).bursts;
    return bursts.empty() ? 0 : bursts[0].calls.at(0).header.iterations;
  };
  EXPECT_EQ(iterationsOf(Outermost::Plain, 300'000), 16);
  EXPECT_EQ(iterationsOf(Outermost::Indexes, 300'000), 64);
  EXPECT_EQ(iterationsOf(Outermost::Steps, 300'000), 4);
  EXPECT_EQ(iterationsOf(Outermost::Plain, 2'000'000), 0);
  EXPECT_EQ(iterationsOf(Outermost::Indexes, 2'000'000), 32);
}

TEST_F(Calls, AnObstacleEndsACallAndAnEarlyOneHandsOverToTheLoopsInside) {
  std::vector<int> values(100);
  offer({values.data(), 100, 40});
  EXPECT_EQ(read().at(1).bursts.at(0).calls.at(0).header.iterations, 40);

  recording::Site outer{
      .id = 2, .traced = increment, .file = file.c_str(), .frameBytes = sizeof(Frame), .hasChildren = 1};
  recording::Site inner{
      .id = 3, .parent = &outer, .traced = increment, .file = file.c_str(), .frameBytes = sizeof(Frame)};
  std::array<recording::Credit, 2> credits{};
  offer({values.data(), 100}, inner, credits[1]);
  EXPECT_FALSE(read().contains(3));
  offer({values.data(), 100, 2}, outer, credits[0]);
  offer({values.data(), 100}, inner, credits[1]);
  EXPECT_EQ(read().at(2).obstacle, 7);
  EXPECT_EQ(read().at(3).bursts.size(), 1);
  EXPECT_EQ(std::ranges::count(values, 0), 100);
}

TEST_F(Calls, CallsOfANewShapeAreRecordedHoweverCostlyTheFirstWas) {
  std::vector<int> values(400'000);
  offer({values.data(), values.size()});
  for (int call = 0; call < 20; ++call)
    offer({values.data(), 100'000});
  std::set<std::uint64_t> trips;
  for (const SiteCalls kept = read().at(1); const Burst &burst : kept.bursts)
    for (const auto &call : burst.calls)
      trips.insert(call.header.trips);
  EXPECT_THAT(trips, testing::ElementsAre(100'000, 400'000));
}

TEST_F(Calls, FewOfManyCallsAreKeptAndTheirWeightsAddUpToAll) {
  constexpr double calls = 200'000;
  std::vector<int> values(50);
  for (int call = 0; call < calls; ++call)
    offer({values.data(), values.size()});
  const SiteCalls kept = read().at(1);
  std::vector<const Burst *> bursts;
  for (const Burst &burst : kept.bursts)
    bursts.push_back(&burst);
  double weight = 0;
  std::size_t count = 0;
  for (const auto &[burst, importance] : drawBursts(bursts)) {
    weight += importance / burst->accesses * static_cast<double>(burst->calls.size());
    count += burst->calls.size();
  }
  EXPECT_LE(count, 8 * 256);
  EXPECT_NEAR(weight, calls, 0.15 * calls);
}

TEST_F(Calls, AFileThatIsCutAnywhereGivesItsWholeCalls) {
  std::vector<int> values(50);
  offer({values.data(), 50});
  const std::size_t first = readFile(file).size();
  offer({values.data(), 50});
  const std::string both = readFile(file);
  for (std::size_t size = 0; size < both.size(); ++size) {
    const auto sites = parseCalls(std::string_view(both).substr(0, size));
    ASSERT_EQ(sites.empty() ? 0 : sites.at(1).bursts.at(0).calls.size(), size < first ? 0 : 1) << size;
  }
}

} // namespace
} // namespace looptune
