// The two ways in which VariantBuilds times a program. Tests link a scripted file in place of this one.
#include "client/program/validate/group_times.h"
#include "client/program/validate/variant_builds.h"

namespace looptune {
namespace {

/// A Google Benchmark binary runs for a fixed time, so the times that it reports count instead.
double logRatioOf(const Run &plain, const Run &other) {
  double sum = 0;
  double count = 0;
  for (const auto &[name, time] : plain.benchmarks)
    if (const auto found = other.benchmarks.find(name); found != other.benchmarks.end()) {
      sum += std::log(time / found->second);
      ++count;
    }
  return count > 0 ? sum / count : std::log(plain.seconds / other.seconds);
}

} // namespace

std::vector<std::vector<Evidence>> VariantBuilds::sample(const std::vector<Choice> &choices,
                                                         const RacePlan &plan) {
  const std::vector<Build> builds = buildsOf(choices);
  const ProgramRunner::Runs runs = runner.race(builds, true, plan);
  std::vector<Profiles> profiles(runs.size());
  for (std::size_t lane = 0; lane < runs.size(); ++lane)
    for (const std::vector<Run> &rounds : runs[lane]) {
      std::vector<const Samples *> samples;
      for (const Run &each : rounds)
        samples.push_back(&each.samples);
      const bool isPlain = lane == 0 || lane > builds.size();
      profiles[lane].push_back(profilesOf(samples, isPlain ? runner.plain() : builds[lane - 1], builder_));
    }
  std::vector<std::vector<Evidence>> evidence;
  for (std::size_t lane = 1; lane <= builds.size(); ++lane)
    evidence.push_back(
        compareGroups(groups_, profiles[0], profiles[lane], plan.decides ? profiles.back() : profiles[0]));
  return evidence;
}

std::vector<Evidence> VariantBuilds::time(const std::vector<Choice> &choices, const RacePlan &plan) {
  const ProgramRunner::Runs runs = runner.race(buildsOf(choices), false, plan);
  const auto ratiosOf = [&](std::size_t lane, std::size_t workload) {
    LogRatios ratios;
    std::ranges::transform(runs[0][workload], runs[lane][workload], std::back_inserter(ratios), logRatioOf);
    return ratios;
  };
  std::vector<Evidence> evidence(choices.size());
  for (std::size_t choice = 0; choice < choices.size(); ++choice)
    for (std::size_t workload = 0; workload < runs[0].size(); ++workload)
      evidence[choice].repeated.push_back(
          {ratiosOf(choice + 1, workload), ratiosOf(plan.decides ? runs.size() - 1 : 0, workload)});
  return evidence;
}

} // namespace looptune
