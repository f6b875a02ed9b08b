#include "client/program/rivals.h"

#include "passes/hint/spelling.h"

#include <absl/strings/str_join.h>

#include <cmath>
#include <span>

namespace looptune {
namespace {

double logRatioOf(const Run &plain, const Run &hinted) {
  double sum = 0;
  double count = 0;
  for (const auto &[name, time] : plain.benchmarks)
    if (const auto other = hinted.benchmarks.find(name); other != hinted.benchmarks.end()) {
      sum += std::log(time / other->second);
      ++count;
    }
  return count > 0 ? sum / count : std::log(plain.seconds / hinted.seconds);
}

} // namespace

bool reorders(const Option &option) {
  return std::ranges::any_of(option.hints, [](const auto &each) { return each.second.reassoc; });
}

std::string nameOf(const Option &option) {
  return absl::StrJoin(option.hints, " with ",
                       [](std::string *out, const auto &each) { *out += summarize(each.second.hint); });
}

Rivals::Rivals(const Builder &builder, const std::vector<RecordedWorkload> &workloads, bool comparesOutputs,
               const std::vector<Group> &groups, Lock carried)
    : track(builder, workloads, comparesOutputs), carried(std::move(carried)), builder_(builder),
      groups_(groups) {}

Builder::Objects Rivals::objectsOf(const Choice &choice, bool mayReorder) const {
  Lock lock = carried;
  std::erase_if(lock, [&](const LockEntry &each) { return each.reassoc && !mayReorder; });
  std::set<Mark> restricted;
  for (const auto &[group, option] : choice) {
    for (const auto &[mark, entry] : option.hints)
      lock.push_back(entry);
    restricted.insert(option.restricted.begin(), option.restricted.end());
  }
  return builder_.hinted(lock, restricted);
}

Build Rivals::buildOf(const Choice &choice, bool mayReorder) const {
  return builder_.link(objectsOf(choice, mayReorder));
}

std::vector<Build> Rivals::buildsOf(const std::vector<Choice> &choices) const {
  std::vector<Build> builds;
  for (const Choice &choice : choices)
    builds.push_back(buildOf(choice));
  return builds;
}

std::vector<std::vector<std::optional<GroupSpeedup>>> Rivals::sample(const std::vector<Choice> &choices,
                                                                     double seconds, bool confirms) {
  const std::vector<Build> builds = buildsOf(choices);
  const Track::Runs runs = track.race(builds, true, seconds, confirms);
  std::vector<Profiles> profiles(runs.size());
  for (std::size_t entrant = 0; entrant < runs.size(); ++entrant)
    for (const std::vector<Run> &rounds : runs[entrant]) {
      std::vector<const Samples *> samples;
      for (const Run &each : rounds)
        samples.push_back(&each.samples);
      profiles[entrant].push_back(
          profilesOf(samples, entrant == 0 ? track.plain() : builds[entrant - 1], builder_.loops()));
    }
  std::vector<std::vector<std::optional<GroupSpeedup>>> speedups;
  for (const Profiles &hinted : std::span(profiles).subspan(1))
    speedups.push_back(compareGroups(groups_, profiles[0], hinted));
  return speedups;
}

std::vector<std::vector<LogRatios>> Rivals::time(const std::vector<Choice> &choices, double seconds,
                                                 bool confirms) {
  const Track::Runs runs = track.race(buildsOf(choices), false, seconds, confirms);
  std::vector<std::vector<LogRatios>> ratios(choices.size(), std::vector<LogRatios>(runs[0].size()));
  for (std::size_t choice = 0; choice < choices.size(); ++choice)
    for (std::size_t workload = 0; workload < runs[0].size(); ++workload)
      for (std::size_t round = 0; round < runs[0][workload].size(); ++round)
        ratios[choice][workload].push_back(
            logRatioOf(runs[0][workload][round], runs[choice + 1][workload][round]));
  return ratios;
}

} // namespace looptune
