#include "support/race/acceptance.h"

#include "support/race/signed_ranks.h"

#include <absl/strings/str_format.h>

#include <numeric>

namespace looptune {
namespace {

/// Users judge a hint at 5%, with noise of their own, so a single workload may lose less than that.
constexpr double slowerOnRotatingBelow = 0.98;
/// A second hardware thread has not been seen to account for a larger gain.
constexpr double smallGain = 1.5;
/// The control may always stray this far, and also by this part of the difference that was found.
constexpr double leastControlMargin = 0.02;
constexpr double controlShareOfDifference = 0.25;
/// The median of a smaller block or placement is mostly noise.
constexpr std::size_t fewestInGroup = 6;

/// The weighted mean over the workloads, round by round.
LogRatios meanOf(const Timings &condition, LogRatios PairedRounds::*series) {
  LogRatios mean((condition[0].*series).size());
  double weights = 0;
  for (const PairedRounds &each : condition)
    weights += each.weight;
  for (const PairedRounds &each : condition)
    for (std::size_t round = 0; round < mean.size(); ++round)
      mean[round] += (each.*series).at(round) * each.weight / weights;
  return mean;
}

/// Deals the rounds out to `groups` groups, `turn` at a time, and returns the groups' medians.
std::vector<double> mediansBy(const LogRatios &ratios, std::size_t turn, std::size_t groups) {
  if (turn == 0 || groups <= 1)
    return {};
  std::vector<LogRatios> parts(groups);
  for (std::size_t round = 0; round < ratios.size(); ++round)
    parts[round / turn % groups].push_back(ratios[round]);
  std::vector<double> medians;
  for (const LogRatios &part : parts)
    if (part.size() >= fewestInGroup)
      medians.push_back(medianSpeedup(part));
  return medians;
}

bool anyBelow(const std::vector<double> &medians, double floor) {
  return std::ranges::any_of(medians, [&](double median) { return median < floor; });
}

/// Rounds in blocks differ by core and placement, and so may fall into several clusters.
Speedup estimateOf(const LogRatios &ratios, const PairedRounds &like, unsigned comparisons) {
  return like.roundsPerBlock > 0 ? estimateSpeedup(ratios, comparisons)
                                 : estimateByRanks(ratios, comparisons);
}

/// The rounds on one core are not independent, so the interval is widened to hold each core's median.
Speedup acrossCores(const Timings &condition, unsigned comparisons) {
  const LogRatios mean = meanOf(condition, &PairedRounds::variant);
  Speedup speedup = estimateOf(mean, condition[0], comparisons);
  for (const double median : mediansBy(mean, condition[0].roundsPerBlock, condition[0].cores)) {
    speedup.low = std::min(speedup.low, median);
    speedup.high = std::max(speedup.high, median);
  }
  return speedup;
}

void judgeWorkload(const Evidence &evidence, std::size_t workload, Judgement &judgement) {
  const bool several = evidence.repeated.size() > 1;
  const PairedRounds &same = evidence.repeated[workload];
  Speedup &own = judgement.byWorkload.emplace_back(estimateOf(same.variant, same, evidence.comparisons));
  if (!evidence.rotating.empty()) {
    const PairedRounds &fresh = evidence.rotating[workload];
    const Speedup onFresh = estimateOf(fresh.variant, fresh, evidence.comparisons);
    if (evidence.branchesOnData && onFresh.estimate < own.estimate)
      own = onFresh;
    if (onFresh.estimate < (several ? slowerBelow : slowerOnRotatingBelow) ||
        anyBelow(mediansBy(fresh.variant, fresh.roundsPerBlock, fresh.cores), slowerBelow))
      judgement.slowerOn = "inputs that rotate";
  }
  if (anyBelow(mediansBy(same.variant, 1, same.placements), slowerBelow))
    judgement.slowerOn = "some placements of the data";
  if (several && own.estimate < slowerBelow)
    judgement.slowerOn = "one of the workloads";
}

/// A win must hold on a core of its own, and be no loss on a shared one.
void judgeContention(const Evidence &evidence, double minGain, Judgement &judgement) {
  const double exponent = 1 / static_cast<double>(evidence.contention.size());
  double alone = 1;
  double shared = 1;
  for (std::size_t workload = 0; workload < evidence.contention.size(); ++workload) {
    const SmtContentionCheck::Findings findings = evidence.contention[workload].findings();
    const double before = judgement.byWorkload.at(workload).estimate;
    alone *= std::pow(findings.alone.value_or(before), exponent);
    shared *= std::pow(findings.shared.value_or(before), exponent);
    judgement.neverAlone |= findings.shared && !findings.alone;
    if (findings.aloneAtWorstPlacement.value_or(1) < slowerBelow)
      judgement.slowerOn = "some placements of the data";
  }
  for (Speedup *speedup : {&judgement.speedup, &judgement.onRepeated})
    speedup->low = std::min(speedup->low, alone);
  if (alone < 1)
    judgement.slowerOn = absl::StrFormat("a core that no other thread is using (%.2fx)", alone);
  else if (shared < 1)
    judgement.slowerOn = absl::StrFormat("a core that another thread is using (%.2fx)", shared);
  judgement.wins = judgement.slowerOn.empty() && alone > 1 + minGain;
}

} // namespace

Judgement judge(const Evidence &evidence, double minGain) {
  Judgement judgement;
  judgement.speedup = judgement.onRepeated = acrossCores(evidence.repeated, evidence.comparisons);
  if (!evidence.rotating.empty())
    judgement.onRotating = acrossCores(evidence.rotating, evidence.comparisons);
  const bool rotatingCounts = evidence.branchesOnData && !evidence.rotating.empty();
  if (rotatingCounts && judgement.onRotating.estimate < judgement.speedup.estimate)
    judgement.speedup = judgement.onRotating;

  for (std::size_t workload = 0; workload < evidence.repeated.size(); ++workload)
    judgeWorkload(evidence, workload, judgement);
  const LogRatios mean = meanOf(evidence.repeated, &PairedRounds::variant);
  if (judgement.slowerOn.empty() &&
      anyBelow(mediansBy(mean, evidence.repeated[0].roundsPerBlock, mean.size()), 1))
    judgement.slowerOn = "this machine at some moments";

  const double margin = std::max({std::log1p(minGain), leastControlMargin,
                                  controlShareOfDifference * std::abs(std::log(judgement.speedup.estimate))});
  for (const Timings *condition :
       {&evidence.repeated, &(rotatingCounts ? evidence.rotating : evidence.repeated)})
    // A nest with few samples scatters widely, which its interval shows. Only a bias is hidden from that.
    if (const Speedup control = estimateOf(meanOf(*condition, &PairedRounds::control), condition->front(), 1);
        std::abs(std::log(control.estimate)) > margin &&
        (!evidence.wonBefore || control.low > 1 || control.high < 1))
      judgement.noise = control.estimate;

  const auto gains = [&](const Speedup &speedup) {
    return speedup.estimate > 1 + minGain && speedup.low > (evidence.wonBefore ? 1 : 1 + minGain);
  };
  judgement.wins = judgement.slowerOn.empty() && !judgement.noise && gains(judgement.onRepeated) &&
                   (!rotatingCounts || gains(judgement.onRotating));
  judgement.needsContentionCheck = judgement.wins && judgement.onRepeated.estimate < smallGain;
  if (judgement.needsContentionCheck && !evidence.contention.empty())
    judgeContention(evidence, minGain, judgement);
  return judgement;
}

std::string describe(const Judgement &judgement) {
  std::string outcome = judgement.wins ? "it wins" : "it is not sure to gain enough";
  if (judgement.noise)
    outcome = absl::StrFormat("too noisy, since the control measured %.2fx", *judgement.noise);
  else if (!judgement.slowerOn.empty())
    outcome = "it is slower on " + judgement.slowerOn;
  const auto &[estimate, low, high] = judgement.speedup;
  return absl::StrFormat("%.2fx (%.2f to %.2f); %s", estimate, low, high, outcome);
}

bool keepsIncumbent(const Judgement &judgement, double claimed, double minGain) {
  return judgement.noise || (!isSurelySlower(judgement) && judgement.speedup.estimate > 1 - minGain &&
                             judgement.speedup.high > std::min(claimed, 1 + minGain));
}

bool isSurelySlower(const Judgement &judgement) {
  return std::ranges::any_of(judgement.byWorkload, [](const Speedup &each) { return each.high < 1; });
}

std::vector<std::size_t> selectBest(const std::vector<std::pair<double, Demands>> &winners, double minGain) {
  std::vector<std::size_t> left(winners.size());
  std::iota(left.begin(), left.end(), 0);
  if (left.empty())
    return left;
  const auto speedupOf = [&](std::size_t index) { return winners[index].first; };
  const auto demandsOf = [&](std::size_t index) { return winners[index].second; };
  const auto keepWithin = [&](double margin) {
    const double best = speedupOf(std::ranges::max(left, {}, speedupOf));
    std::erase_if(left, [&](std::size_t index) { return speedupOf(index) < best * margin; });
  };
  keepWithin(std::min(tiedAbove, 1 / (1 + minGain)));
  const Demands least = demandsOf(std::ranges::min(left, {}, demandsOf));
  std::erase_if(left, [&](std::size_t index) { return demandsOf(index) != least; });
  keepWithin(tiedAbove);
  return left;
}

} // namespace looptune
