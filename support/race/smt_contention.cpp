#include "support/race/smt_contention.h"

#include <map>

namespace looptune {
namespace {

/// A probe's time over the quickest. Clock speed moves it by some percent; a second thread about doubles it.
constexpr double aloneUpTo = 1.1;
constexpr double sharedFrom = 1.4;
/// Rounds on an unshared core hardly differ from each other, so few are needed.
constexpr std::size_t fewestAlone = 5;
constexpr std::size_t enoughAlone = 20;
constexpr std::size_t fewestShared = 32;

std::optional<double> medianOf(const LogRatios &ratios, std::size_t fewest) {
  return ratios.size() < fewest ? std::nullopt : std::optional(medianSpeedup(ratios));
}

} // namespace

void SmtContentionCheck::add(PairedRounds stretch) {
  quickestProbe_ = std::min(quickestProbe_, stretch.quickestProbe);
  stretches_.push_back(std::move(stretch));
}

bool SmtContentionCheck::wantsMore() const {
  std::size_t alone = 0;
  for (const PairedRounds &stretch : stretches_)
    alone += std::ranges::count_if(stretch.probeSeconds,
                                   [&](double probe) { return probe <= aloneUpTo * quickestProbe_; });
  return alone < enoughAlone;
}

SmtContentionCheck::Findings SmtContentionCheck::findings() const {
  LogRatios alone;
  LogRatios shared;
  std::map<unsigned, LogRatios> byPlacement;
  for (const PairedRounds &stretch : stretches_)
    for (std::size_t round = 0; round < stretch.variant.size(); ++round) {
      const double slowdown = stretch.probeSeconds.at(round) / quickestProbe_;
      if (slowdown >= sharedFrom)
        shared.push_back(stretch.variant[round]);
      if (slowdown <= aloneUpTo) {
        alone.push_back(stretch.variant[round]);
        byPlacement[round % stretch.placements].push_back(stretch.variant[round]);
      }
    }
  Findings findings{.alone = medianOf(alone, fewestAlone), .shared = medianOf(shared, fewestShared)};
  for (const auto &[placement, ratios] : byPlacement)
    if (const std::optional<double> median = medianOf(ratios, fewestAlone))
      findings.aloneAtWorstPlacement = std::min(*median, findings.aloneAtWorstPlacement.value_or(*median));
  return findings;
}

} // namespace looptune
