#include "client/program/validate/group_times.h"

#include <numeric>

namespace looptune {
namespace {

/// About the seconds of one sample. Adding it to each time keeps the ratios finite.
constexpr double grain = 3e-4;

/// The seconds in each group, followed by the seconds outside all groups.
std::vector<double> timesOf(const std::map<Mark, std::size_t> &owners, std::size_t groups,
                            const Profile &profile) {
  std::vector<double> times(groups + 1);
  for (const auto &[stack, seconds] : profile.stacks) {
    const auto innermost = std::ranges::find_if(stack, [&](Mark mark) { return owners.contains(mark); });
    times[innermost == stack.end() ? groups : owners.at(*innermost)] += seconds;
  }
  return times;
}

double spreadOf(LogRatios ratios) {
  std::ranges::sort(ratios);
  return ratios[ratios.size() - 1 - (ratios.size() / 4)] - ratios[ratios.size() / 4];
}

/// The machine's speed drifts from run to run, and the rest of the program shows by how much. Taking that out
/// helps if the loops run all through the program, and adds noise if they do not.
LogRatios steadier(const LogRatios &own, const LogRatios &rest) {
  LogRatios relative = own;
  for (std::size_t round = 0; round < own.size(); ++round)
    relative[round] -= rest[round];
  // If the hints really change the rest, as by leaving it fewer stores to wait for, that is no drift.
  const Speedup ofRest = estimateSpeedup(rest, 1);
  return spreadOf(relative) < spreadOf(own) && ofRest.low <= 1 && ofRest.high >= 1 ? relative : own;
}

} // namespace

std::vector<Timings> compareGroups(const std::vector<Group> &groups, const Profiles &plain,
                                   const Profiles &hinted, const Profiles &control) {
  constexpr double fewestSamples = 3;
  std::map<Mark, std::size_t> owners;
  for (std::size_t group = 0; group < groups.size(); ++group)
    for (const Mark mark : groups[group].options.empty() && groups[group].proposals.empty()
                               ? std::set<Mark>()
                               : groups[group].marks)
      owners[mark] = group;

  std::vector<Timings> timings(groups.size());
  for (std::size_t workload = 0; workload < plain.size(); ++workload) {
    const std::size_t rounds = plain[workload].size();
    std::vector<PairedRounds> ratios(groups.size() + 1);
    std::vector<double> seconds(groups.size() + 1);
    for (std::size_t round = 0; round < rounds; ++round) {
      const std::vector<double> before = timesOf(owners, groups.size(), plain[workload][round]);
      const std::vector<double> after = timesOf(owners, groups.size(), hinted[workload][round]);
      const std::vector<double> again = timesOf(owners, groups.size(), control[workload][round]);
      for (std::size_t group = 0; group <= groups.size(); ++group) {
        ratios[group].variant.push_back(std::log((before[group] + grain) / (after[group] + grain)));
        ratios[group].control.push_back(std::log((before[group] + grain) / (again[group] + grain)));
        seconds[group] += before[group];
      }
    }
    // A workload counts by the share that the group has in it.
    for (std::size_t group = 0; group < groups.size(); ++group)
      if (seconds[group] > fewestSamples * grain * static_cast<double>(rounds))
        timings[group].push_back({.variant = steadier(ratios[group].variant, ratios.back().variant),
                                  .control = steadier(ratios[group].control, ratios.back().control),
                                  .weight = seconds[group] / std::reduce(seconds.begin(), seconds.end())});
  }
  return timings;
}

} // namespace looptune
