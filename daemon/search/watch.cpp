#include "daemon/search/watch.h"

#include "proto/statistics.h"

#include <algorithm>
#include <map>

namespace looptune {
namespace {

/// The clock's speed moves a probe by some percent; a second thread about doubles it.
constexpr double aloneUpTo = 1.1;
constexpr double sharedFrom = 1.4;
/// Rounds on a lone core hardly differ from each other.
constexpr std::size_t fewestAlone = 5;
constexpr std::size_t enoughAlone = 20;
constexpr std::size_t fewestShared = 32;

std::optional<double> medianOf(const LogRatios &ratios, std::size_t fewest) {
  return ratios.size() < fewest ? std::nullopt : std::optional(medianSpeedup(ratios));
}

} // namespace

void Watch::add(wire::Times stretch) {
  quickestProbe_ = std::min(quickestProbe_, stretch.quickest_probe_seconds());
  stretches_.push_back(std::move(stretch));
}

double Watch::crowdingOf(const wire::Times &stretch, int round) const {
  return stretch.probe_seconds(round) / quickestProbe_;
}

bool Watch::sawTheCoreAlone() const {
  std::size_t rounds = 0;
  for (const wire::Times &stretch : stretches_)
    for (int round = 0; round < stretch.probe_seconds_size(); ++round)
      rounds += crowdingOf(stretch, round) <= aloneUpTo ? 1 : 0;
  return rounds >= enoughAlone;
}

Watch::Findings Watch::findingsOf(int lane) const {
  LogRatios alone;
  LogRatios shared;
  std::map<unsigned, LogRatios> byPlacement;
  for (const wire::Times &stretch : stretches_) {
    const LogRatios ratios =
        logRatios(stretch.lanes(0).nanoseconds_per_call(), stretch.lanes(lane).nanoseconds_per_call());
    for (int round = 0; round < std::ssize(ratios); ++round) {
      if (crowdingOf(stretch, round) >= sharedFrom)
        shared.push_back(ratios[round]);
      if (crowdingOf(stretch, round) <= aloneUpTo) {
        alone.push_back(ratios[round]);
        byPlacement[round % stretch.data_placements()].push_back(ratios[round]);
      }
    }
  }
  Findings findings{.alone = medianOf(alone, fewestAlone), .shared = medianOf(shared, fewestShared)};
  for (const auto &[placement, ratios] : byPlacement)
    if (const std::optional<double> median = medianOf(ratios, fewestAlone))
      findings.worstPlacement = std::min(*median, findings.worstPlacement.value_or(*median));
  return findings;
}

} // namespace looptune
