// Whole tunings of a simulated program, whose clock has noise, drift and too few samples.
#include "client/program/validate/choosing.h"
#include "client/program/validate/group_times.h"

#include <gtest/gtest.h>

#include <numeric>
#include <random>

namespace looptune {
namespace {

struct Nest {
  double share = 0;
  /// What its hint really does.
  double speedup = 1;
  Option::Origin origin = Option::Origin::Replay;
  /// The first nest says whether the program can have a switching copy.
  bool switches = false;
  /// Its hint does nothing in a switching copy, though the replay found what it does.
  bool failsToSwitch = false;
};

/// A run takes a second. Two runs of one build differ by over 5% in a quarter of pairs, and by over 20% in
/// one of 15, as on a shared virtual machine.
class SimulatedProgram : public ProgramClock {
public:
  SimulatedProgram(std::vector<Nest> nests, unsigned seed) : nests_(std::move(nests)), random_(seed) {
    for (Mark mark = 1; const Nest &nest : nests_) {
      candidates_.loops[mark].set_share(nest.share);
      candidates_.groups.push_back({.marks = {mark}, .options = {{nest.origin, {{mark, LockEntry()}}}}});
      if (nest.failsToSwitch) {
        v1::Speedup &inReplay = candidates_.groups.back().options[0].inReplay.emplace();
        inReplay.set_estimate(nest.speedup);
        inReplay.set_high(nest.speedup);
      }
      ++mark;
    }
  }

  Chosen tune() {
    const ChoosingRules rules{.minGain = 0.03, .vetted = std::identity()};
    return chooseInPlace(*this, rules, deadline_, candidates_);
  }

  std::vector<std::vector<Timings>> sample(const std::vector<Choice> &choices, const Heat &heat) override {
    const std::vector<Profiles> arms = race(choices, heat, true);
    std::vector<std::vector<Timings>> timings;
    for (std::size_t arm = 1; arm <= choices.size(); ++arm)
      timings.push_back(compareGroups(candidates_.groups, arms[0], arms[arm], controlOf(arms, choices)));
    return timings;
  }

  /// Within one run the drift is gone, and what is left is the nest's own scatter.
  std::vector<std::vector<Timings>> switchBetween(const std::vector<Choice> &choices,
                                                  const Heat &heat) override {
    std::vector<std::vector<Timings>> timings(choices.size(), std::vector<Timings>(nests_.size()));
    for (std::size_t choice = 0; choice < choices.size(); ++choice)
      for (const auto &[group, option] : nests_.front().switches ? choices[choice] : Choice()) {
        PairedRounds &rounds = timings[choice][group].emplace_back();
        const double speedup = nests_[group].failsToSwitch ? 1 : nests_[group].speedup;
        for (unsigned round = 0; round < heat.rounds; ++round) {
          const double plain = 0.02 * normal_(random_);
          rounds.variant.push_back(std::log(speedup) + plain + (0.02 * normal_(random_)));
          rounds.control.push_back(plain + (0.02 * normal_(random_)));
        }
      }
    return timings;
  }

  [[nodiscard]] unsigned sampledRuns() const { return sampledRuns_; }

  std::vector<std::vector<Timings>> time(const std::vector<Choice> &choices, const Heat &heat) override {
    const std::vector<Profiles> arms = race(choices, heat, false);
    const auto ratiosOf = [&](const Profiles &arm) {
      LogRatios ratios;
      for (unsigned round = 0; round < heat.rounds; ++round)
        ratios.push_back(std::log(arms[0][0][round].total() / arm[0][round].total()));
      return ratios;
    };
    std::vector<std::vector<Timings>> timings;
    for (std::size_t arm = 1; arm <= choices.size(); ++arm)
      timings.push_back({{{ratiosOf(arms[arm]), ratiosOf(controlOf(arms, choices))}}});
    return timings;
  }

  [[nodiscard]] double secondsPerRun(bool /*sampled*/) const override { return 1; }

private:
  static const Profiles &controlOf(const std::vector<Profiles> &arms, const std::vector<Choice> &choices) {
    return arms[(choices.size() + 1) % arms.size()];
  }

  Profile run(const Choice &choice, bool sampled) {
    constexpr double samplesPerSecond = 3000;
    drift_ = (0.99 * drift_) + (0.015 * normal_(random_));
    const double disturbance =
        std::bernoulli_distribution(0.08)(random_) ? 0.25 * std::abs(normal_(random_)) : 0;
    const double slowness = std::exp(drift_ + disturbance + (0.015 * normal_(random_)));
    const auto measure = [&](double share) {
      const double seconds = share * slowness * std::exp(0.015 * normal_(random_));
      return sampled ? std::poisson_distribution(seconds * samplesPerSecond)(random_) / samplesPerSecond
                     : seconds;
    };
    deadline_ = Deadline(deadline_.left() - 1);
    sampledRuns_ += sampled ? 1 : 0;
    Profile profile;
    double rest = 1;
    for (Mark group = 0; group < nests_.size(); ++group) {
      profile.stacks[{group + 1}] =
          measure(nests_[group].share / (choice.contains(group) ? nests_[group].speedup : 1));
      rest -= nests_[group].share;
    }
    profile.stacks[{}] = measure(rest);
    return profile;
  }

  /// The plain build is the first arm, and as a control also the last.
  std::vector<Profiles> race(std::vector<Choice> choices, const Heat &heat, bool sampled) {
    choices.insert(choices.begin(), Choice());
    if (heat.purpose == Heat::Purpose::Deciding)
      choices.emplace_back();
    std::vector<Profiles> arms(choices.size(), Profiles(1));
    for (unsigned round = 0; round < heat.rounds; ++round)
      for (std::size_t step = 0; step < arms.size(); ++step) {
        const std::size_t arm = (round + step) % arms.size();
        arms[arm][0].push_back(run(choices[arm], sampled));
      }
    return arms;
  }

  std::vector<Nest> nests_;
  Candidates candidates_;
  /// The half of the default budget that the replay leaves.
  Deadline deadline_{90};
  std::mt19937 random_;
  std::normal_distribution<double> normal_;
  double drift_ = 0;
  unsigned sampledRuns_ = 0;
};

constexpr unsigned tunings = 1000;

struct Tally {
  /// The tunings that locked a hint which gains nothing, and those that kept nearly all of the true gain.
  unsigned useless = 0;
  unsigned found = 0;
  /// Those whose figure for the program is within 3% of the truth.
  unsigned accurate = 0;
};

Tally tuneOften(const std::vector<Nest> &nests) {
  const auto savedBy = [](const Nest &nest) { return nest.share * (1 - (1 / nest.speedup)); };
  double possible = 0;
  for (const Nest &nest : nests)
    possible += std::max(savedBy(nest), 0.0);
  Tally tally;
  for (unsigned seed = 0; seed < tunings; ++seed) {
    const auto [choice, whole] = SimulatedProgram(nests, seed).tune();
    double saved = 0;
    for (const auto &[group, option] : choice)
      saved += savedBy(nests[group]);
    tally.useless +=
        std::ranges::any_of(choice, [&](const auto &each) { return nests[each.first].speedup <= 1; });
    tally.found += saved > 0.75 * possible;
    tally.accurate +=
        !choice.empty() && std::abs(std::log(whole.judgement.speedup.estimate * (1 - saved))) < 0.03;
  }
  testing::Test::RecordProperty("useless", tally.useless);
  testing::Test::RecordProperty("found", tally.found);
  return tally;
}

/// Each won its replay or was guessed, and gains nothing in the program.
std::vector<Nest> withUseless(std::vector<Nest> nests) {
  nests.insert(nests.end(), {{0.2}, {0.02}, {0.1, 0.9}, {0.05, 1, Option::Origin::Guess}});
  return nests;
}

void expectSound(const Tally &tally) {
  EXPECT_LE(tally.useless, tunings / 100);
  EXPECT_GE(tally.found, tunings * 9 / 10);
  EXPECT_GE(tally.accurate, tally.found * 9 / 10);
}

TEST(Choosing, LocksNothingWhereNothingGains) {
  EXPECT_LE(tuneOften(withUseless({})).useless, tunings / 100);
}

TEST(Choosing, FindsFivePerCentInOneNestAmongUselessHints) {
  expectSound(tuneOften(withUseless({{0.3, 1.19}})));
}

TEST(Choosing, NeedsNoSampledRunWhereASwitchingCopyIsClear) {
  const std::vector<Nest> nests = withUseless({{0.3, 1.19, Option::Origin::Replay, true}});
  expectSound(tuneOften(nests));
  SimulatedProgram program(nests, 0);
  EXPECT_EQ(program.tune().choice.size(), 1U);
  EXPECT_EQ(program.sampledRuns(), 0U);
}

TEST(Choosing, FindsAGainThatTheSwitchingCopyFailsToShow) {
  expectSound(tuneOften(withUseless({{0.8, 1.3, Option::Origin::Replay, true, true}})));
}

TEST(Choosing, FindsFivePerCentInANestThatIsTheWholeRun) {
  expectSound(tuneOften({{0.99, 1.05}}));
}

TEST(Choosing, FindsFivePerCentThatLieInManySmallNests) {
  expectSound(tuneOften(withUseless(std::vector<Nest>(12, {0.012, 1.5}))));
}

} // namespace
} // namespace looptune
