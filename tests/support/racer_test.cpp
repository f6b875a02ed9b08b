#include "support/race/racer.h"

#include <gmock/gmock.h>

namespace looptune {
namespace {

/// Each entrant has a fixed speed-up, and one of 0 fails.
class FixedSampler : public Sampler {
public:
  explicit FixedSampler(std::vector<double> speedups)
      : rounds(speedups.size()), speedups_(std::move(speedups)) {}

  [[nodiscard]] Traits traits() const override { return {.screeningRounds = 24, .decidingRounds = 32}; }
  [[nodiscard]] double secondsPerRound(const Heat & /*heat*/) const override { return 1; }
  std::vector<Timings> sample(const Heat &heat) override {
    std::vector<Timings> all;
    for (const std::size_t entrant : heat.entrants) {
      rounds[entrant] += heat.rounds;
      all.push_back(speedups_[entrant] == 0
                        ? Timings()
                        : Timings{{.variant = LogRatios(heat.rounds, std::log(speedups_[entrant])),
                                   .control = LogRatios(heat.rounds, std::log(control))}});
    }
    control = laterControl;
    return all;
  }

  Racer racer() { return {*this, std::vector<Entrant>(speedups_.size()), 0.03}; }

  std::vector<unsigned> rounds;
  /// The control's speed-up in the first heat, and in the others.
  double control = 1;
  double laterControl = 1;

private:
  std::vector<double> speedups_;
};

const Deadline &ample() {
  static const Deadline deadline(1e6);
  return deadline;
}

bool wins(const Racer::Confirmation &confirmation, std::size_t entrant) {
  return confirmation.results.at(entrant).value_or(Racer::Result()).judgement.wins;
}

TEST(Racer, ScreeningSpendsItsRoundsOnTheLeaders) {
  FixedSampler sampler({2, 1.85, 1.1, 0});
  const Racer::Screening screening = sampler.racer().screen(ample());
  EXPECT_THAT(sampler.rounds, testing::ElementsAre(24, 12, 4, 4));
  EXPECT_DOUBLE_EQ(screening.standings[2].score, 1.1);
  EXPECT_THAT(screening.standings[3].byWorkload, testing::IsEmpty());
}

TEST(Racer, OnlyAGainAboveTheLeastWins) {
  FixedSampler sampler({1.2, 1.02, 0});
  const Racer::Confirmation confirmation = sampler.racer().confirm(ample());
  EXPECT_TRUE(wins(confirmation, 0));
  EXPECT_FALSE(wins(confirmation, 1));
  EXPECT_FALSE(confirmation.results[2]);
}

TEST(Racer, AStrayControlGetsOneRetry) {
  for (const double later : {1.0, 1.15}) {
    FixedSampler sampler({1.2});
    sampler.control = 1.15;
    sampler.laterControl = later;
    EXPECT_EQ(wins(sampler.racer().confirm(ample()), 0), later == 1);
    EXPECT_EQ(sampler.rounds[0], 64U);
  }
}

TEST(Racer, ClaimsNothingWithoutTimeForAnInterval) {
  FixedSampler sampler({5});
  const Racer::Confirmation confirmation = sampler.racer().confirm(Deadline(3));
  EXPECT_FALSE(confirmation.ran);
  EXPECT_FALSE(wins(confirmation, 0));
}

} // namespace
} // namespace looptune
