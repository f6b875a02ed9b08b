// The three ways in which VariantBuilds times a program. Tests link a scripted file in place of this one.
#include "client/program/validate/group_times.h"
#include "client/program/validate/switching_copy.h"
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

std::vector<std::vector<Timings>> VariantBuilds::sample(const std::vector<Choice> &choices,
                                                        const Heat &heat) {
  const std::vector<Build> builds = buildsOf(choices);
  const ProgramRunner::Runs runs = runner.race(builds, true, heat);
  std::vector<Profiles> profiles(runs.size());
  for (std::size_t arm = 0; arm < runs.size(); ++arm)
    for (const std::vector<Run> &rounds : runs[arm]) {
      std::vector<const Samples *> samples;
      for (const Run &each : rounds)
        samples.push_back(&each.samples);
      const bool isPlain = arm == 0 || arm > builds.size();
      profiles[arm].push_back(profilesOf(samples, isPlain ? runner.plain() : builds[arm - 1], builder_));
    }
  const Profiles &control = runs.size() > builds.size() + 1 ? profiles.back() : profiles[0];
  std::vector<std::vector<Timings>> timings;
  for (std::size_t arm = 1; arm <= builds.size(); ++arm)
    timings.push_back(compareGroups(groups_, profiles[0], profiles[arm], control));
  return timings;
}

std::vector<std::vector<Timings>> VariantBuilds::switchBetween(const std::vector<Choice> &choices,
                                                               const Heat &heat) {
  return SwitchingCopy(builder_, groups_, choices, log).race(runner, heat.rounds);
}

std::vector<std::vector<Timings>> VariantBuilds::time(const std::vector<Choice> &choices, const Heat &heat) {
  const ProgramRunner::Runs runs = runner.race(buildsOf(choices), false, heat);
  const std::size_t control = runs.size() > choices.size() + 1 ? runs.size() - 1 : 0;
  const auto ratiosOf = [&](std::size_t arm, std::size_t workload) {
    LogRatios ratios;
    std::ranges::transform(runs[0][workload], runs[arm][workload], std::back_inserter(ratios), logRatioOf);
    return ratios;
  };
  std::vector<std::vector<Timings>> timings(choices.size(), std::vector<Timings>(1));
  for (std::size_t choice = 0; choice < choices.size(); ++choice)
    for (std::size_t workload = 0; workload < runs[0].size(); ++workload)
      timings[choice][0].push_back({ratiosOf(choice + 1, workload), ratiosOf(control, workload)});
  return timings;
}

} // namespace looptune
