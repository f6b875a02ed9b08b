#include "support/race/racer.h"

#include <absl/strings/str_cat.h>

#include <map>
#include <numeric>
#include <set>
#include <utility>

namespace looptune {
namespace {

using Purpose = Heat::Purpose;

/// The intervals are widened for both.
constexpr unsigned attempts = 2;
/// Inputs that rotate get one deciding round for each this many on a repeated one.
constexpr unsigned repeatedPerRotating = 2;

/// Screening runs these parts of its rounds, on the entrants that may be this close to the best.
struct Pass {
  double part;
  double rotatingPart;
  double margin;
};
constexpr std::array passes{Pass{1.0 / 6, 1.0 / 6, 0}, Pass{1.0 / 3, 0, 0.9}, Pass{1.0 / 2, 1.0 / 3, 0.96}};

/// The rounds of one entrant so far.
struct Tally {
  Timings repeated;
  Timings rotating;
};

double upperQuartile(LogRatios ratios) {
  std::ranges::sort(ratios);
  return ratios.empty() ? 1 : std::exp(ratios[((3 * ratios.size()) - 1) / 4]);
}

Racer::Standing standingOf(const Tally &tally, bool branchesOnData, double (*speedupOf)(LogRatios)) {
  Racer::Standing standing;
  double logSum = 0;
  double weights = 0;
  for (std::size_t workload = 0; workload < tally.repeated.size(); ++workload) {
    double &speedup = standing.byWorkload.emplace_back(speedupOf(tally.repeated[workload].variant));
    if (const double fresh = tally.rotating.empty() ? speedup : speedupOf(tally.rotating[workload].variant);
        branchesOnData || fresh < slowerBelow)
      speedup = std::min(speedup, fresh);
    weights += tally.repeated[workload].weight;
    logSum += tally.repeated[workload].weight * std::log(speedup);
    standing.mean = std::exp(logSum / weights);
    const double worst = std::ranges::min(standing.byWorkload);
    standing.score = worst < slowerBelow ? std::min(worst, standing.mean) : standing.mean;
  }
  return standing;
}

/// Rounds that form no blocks are all alike, so those of a first attempt count in the second.
void addEarlier(const Timings &earlier, Timings &timings) {
  for (std::size_t workload = 0; earlier.size() == timings.size() && workload < timings.size(); ++workload)
    if (PairedRounds &rounds = timings[workload]; rounds.roundsPerBlock == 0)
      for (LogRatios PairedRounds::*series : {&PairedRounds::variant, &PairedRounds::control})
        std::ranges::copy(earlier[workload].*series, std::back_inserter(rounds.*series));
}

} // namespace

Racer::Field Racer::everyone() const {
  Field field(entrants_.size());
  std::iota(field.begin(), field.end(), 0);
  return field;
}

Racer::Screening Racer::screen(const Deadline &deadline, double toBeat) {
  const Sampler::Traits traits = sampler_.traits();
  Screening screening{std::vector<Standing>(entrants_.size())};
  std::vector<Tally> tallies(entrants_.size());
  Field field = everyone();
  const auto roundsOf = [&](double part) {
    return std::max(static_cast<unsigned>(std::ceil(part * traits.screeningRounds)), traits.fewestRounds);
  };
  const auto race = [&](double part, bool rotating) {
    if (field.empty() || part == 0 || (rotating && !traits.rotates))
      return;
    const std::vector<Timings> all = sampler_.sample({Purpose::Screening, field, roundsOf(part), rotating});
    for (auto timings = all.begin(); const std::size_t entrant : field) {
      Timings &known = rotating ? tallies[entrant].rotating : tallies[entrant].repeated;
      if (timings->empty())
        tallies[entrant] = {};
      else if (known.size() != timings->size())
        known = *timings;
      else
        for (std::size_t workload = 0; workload < known.size(); ++workload)
          std::ranges::copy((*timings)[workload].variant, std::back_inserter(known[workload].variant));
      screening.standings[entrant] =
          standingOf(tallies[entrant], entrants_[entrant].branchesOnData, medianSpeedup);
      ++timings;
    }
    std::erase_if(field, [&](std::size_t entrant) { return tallies[entrant].repeated.empty(); });
  };
  // The noisier an entrant's rounds, the further behind it may be.
  const auto dropBelow = [&](const auto &floorOf) {
    std::erase_if(field, [&](std::size_t entrant) {
      return standingOf(tallies[entrant], entrants_[entrant].branchesOnData, upperQuartile).mean <
             floorOf(entrants_[entrant]);
    });
  };
  for (const Pass &pass : passes) {
    const bool isFirst = &pass == passes.data();
    std::map<std::size_t, double> best;
    for (const std::size_t entrant : everyone())
      if (const Entrant &each = entrants_[entrant]; each.competes)
        best[each.contest] = std::max(best[each.contest], screening.standings[entrant].score);
    const double floor = &pass == &passes.back() ? 1 : 0;
    dropBelow([&](const Entrant &each) {
      return std::max(pass.margin * std::max(best[each.contest], toBeat), floor);
    });
    if (field.empty())
      break;
    screening.cutShort = !isFirst && deadline.left() < roundsOf(pass.part + pass.rotatingPart) *
                                                           sampler_.secondsPerRound({.entrants = field});
    if (screening.cutShort)
      break;
    race(pass.part, false);
    // Only a branch predictor can make the first rounds mislead much.
    if (isFirst &&
        std::ranges::none_of(field, [&](std::size_t each) { return entrants_[each].branchesOnData; }))
      continue;
    dropBelow([&](const Entrant &) { return isFirst ? slowerBelow : 0; });
    race(pass.rotatingPart, true);
  }
  return screening;
}

unsigned Racer::leastRounds() const {
  return fewestRounds(attempts * entrants_.size()) * (sampler_.traits().rotates ? repeatedPerRotating : 1);
}

unsigned Racer::fullRounds() const {
  // With these, one disturbed round does not spoil the interval.
  constexpr unsigned spareRounds = 3;
  return std::max(sampler_.traits().decidingRounds, leastRounds() + spareRounds);
}

double Racer::secondsPerDecidingRound(const Field &field) const {
  return sampler_.secondsPerRound({Purpose::Deciding, field}) *
         (sampler_.traits().rotates ? 1 + (1.0 / repeatedPerRotating) : 1);
}

double Racer::secondsToConfirm(bool hurried) const {
  return (hurried ? leastRounds() + 1 : fullRounds()) * secondsPerDecidingRound(everyone());
}

Racer::Confirmation Racer::confirm(const Deadline &deadline) {
  Confirmation confirmation{std::vector<std::optional<Result>>(entrants_.size())};
  Field field = everyone();
  for (unsigned attempt = 0; attempt < attempts && !field.empty(); ++attempt) {
    // A second attempt is not worth an overrun once the time is up.
    const unsigned floor =
        sampler_.traits().mayOverrun && (attempt == 0 || !deadline.passed()) ? leastRounds() : 0;
    const auto rounds = static_cast<unsigned>(
        std::clamp<double>(deadline.left() / secondsPerDecidingRound(field), floor, fullRounds()));
    if (tell_)
      tell_(absl::StrCat("attempt ", attempt + 1, " has time for ", rounds, " of ", fullRounds(), " rounds"));
    confirmation.shortened |= rounds < fullRounds();
    if (rounds < leastRounds())
      break;
    decide(field, rounds, confirmation);
    field = toRetry(confirmation);
  }
  if (sampler_.traits().probes)
    checkContention(deadline, confirmation);
  return confirmation;
}

void Racer::decide(const Field &field, unsigned rounds, Confirmation &confirmation) {
  const bool rotates = sampler_.traits().rotates;
  std::vector<Timings> repeated = sampler_.sample({Purpose::Deciding, field, rounds});
  std::vector<Timings> rotating =
      rotates ? sampler_.sample({Purpose::Deciding, field, rounds / repeatedPerRotating, true})
              : std::vector<Timings>(field.size());
  confirmation.ran = true;
  for (std::size_t place = 0; place < field.size(); ++place) {
    const Entrant &entrant = entrants_[field[place]];
    std::optional<Result> &result = confirmation.results[field[place]];
    if (const std::optional<Result> first = std::exchange(result, std::nullopt);
        first && !first->judgement.noise)
      addEarlier(first->evidence.repeated, repeated[place]);
    if (!repeated[place].empty() && !(rotates && rotating[place].empty()))
      result = {{.repeated = std::move(repeated[place]),
                 .rotating = std::move(rotating[place]),
                 .comparisons = static_cast<unsigned>(attempts * entrants_.size()),
                 .branchesOnData = entrant.branchesOnData,
                 .wonBefore = entrant.wonBefore}};
  }
  judgeAgain(field, confirmation);
}

void Racer::judgeAgain(const Field &field, Confirmation &confirmation) const {
  for (const std::size_t entrant : field)
    if (std::optional<Result> &result = confirmation.results[entrant]) {
      result->judgement = judge(result->evidence, minGain_);
      if (tell_)
        tell_(entrants_[entrant].name + ": " + describe(result->judgement));
    }
}

/// The entrants of the contests that have no winner, and might have had one on a quieter machine.
Racer::Field Racer::toRetry(const Confirmation &confirmation) const {
  // In least gains. An entrant that won before has less to show.
  const auto promising = [&](std::size_t entrant) { return entrants_[entrant].wonBefore ? 0.75 : 1.5; };
  std::set<std::size_t> won;
  std::set<std::size_t> unclear;
  for (const std::size_t entrant : everyone()) {
    const std::optional<Result> &result = confirmation.results[entrant];
    if (!result || !entrants_[entrant].competes)
      continue;
    if (const Judgement &judgement = result->judgement; judgement.wins)
      won.insert(entrants_[entrant].contest);
    else if (judgement.noise ||
             (judgement.slowerOn.empty() && judgement.speedup.estimate > 1 + (promising(entrant) * minGain_)))
      unclear.insert(entrants_[entrant].contest);
  }
  Field field = everyone();
  std::erase_if(field, [&](std::size_t entrant) {
    const std::size_t contest = entrants_[entrant].contest;
    return !confirmation.results[entrant] || won.contains(contest) || !unclear.contains(contest);
  });
  return field;
}

void Racer::checkContention(const Deadline &deadline, Confirmation &confirmation) {
  // After each stretch it is seen whether enough rounds have had a core of their own.
  constexpr double stretchSeconds = 0.04;
  constexpr double longestStretch = 0.12;
  constexpr double fewestProbed = 16;
  constexpr double mostProbed = 512;
  Field small = everyone();
  std::erase_if(small, [&](std::size_t entrant) {
    return !confirmation.results[entrant].value_or(Result()).judgement.needsContentionCheck;
  });
  const double perRound = small.empty() ? 1 : sampler_.secondsPerRound({Purpose::Probing, small});
  const auto rounds = static_cast<unsigned>(std::clamp(stretchSeconds / perRound, fewestProbed, mostProbed));
  const double seconds = std::max(rounds * perRound, stretchSeconds);
  // Where rounds are that long, the race itself lasted longer than this check would.
  if (seconds > longestStretch)
    return;
  bool wantsMore = true;
  for (int stretch = 2; wantsMore && stretch * seconds <= contentionSeconds; ++stretch) {
    confirmation.contentionUnchecked = deadline.left() < 2 * seconds && !sampler_.traits().mayOverrun;
    if (confirmation.contentionUnchecked)
      break;
    wantsMore = false;
    const std::vector<Timings> all = sampler_.sample({Purpose::Probing, small, rounds});
    for (auto timings = all.begin(); const std::size_t entrant : small) {
      std::optional<Result> &result = confirmation.results[entrant];
      if (timings->empty())
        result.reset();
      for (std::size_t workload = 0; result && workload < timings->size(); ++workload) {
        result->evidence.contention.resize(timings->size());
        result->evidence.contention[workload].add((*timings)[workload]);
        wantsMore |= result->evidence.contention[workload].wantsMore();
      }
      ++timings;
    }
  }
  if (tell_)
    tell_(absl::StrCat("small wins are checked for SMT contention",
                       confirmation.contentionUnchecked ? ", but the time ran out, so none counts" : ""));
  judgeAgain(small, confirmation);
  for (const std::size_t entrant : small)
    if (std::optional<Result> &result = confirmation.results[entrant])
      result->judgement.wins &= !confirmation.contentionUnchecked;
}

std::vector<Racer::Result> Racer::measure(const Deadline &deadline) {
  const Sampler::Traits traits = sampler_.traits();
  Heat heat{.entrants = everyone()};
  // A figure with no interval says little.
  const unsigned floor =
      traits.mayOverrun ? std::max(traits.fewestRounds, fewestRounds(1)) : traits.fewestRounds;
  heat.rounds = static_cast<unsigned>(
      std::clamp<double>(deadline.left() / sampler_.secondsPerRound(heat), floor, fullRounds()));
  std::vector<Result> results;
  for (Timings &timings : sampler_.sample(heat)) {
    // Each workload gets a figure of its own.
    const Evidence evidence{.repeated = timings, .comparisons = static_cast<unsigned>(timings.size())};
    results.push_back({evidence, timings.empty() ? Judgement() : judge(evidence, minGain_)});
  }
  return results;
}

} // namespace looptune
