#include "client/program/track.h"

#include "client/cli/exit.h"
#include "proto/statistics.h"

#include <algorithm>
#include <numeric>

namespace looptune {

Track::Track(const Builder &builder, const std::vector<RecordedWorkload> &workloads, bool comparesOutputs)
    : workloads_(workloads), plain_(builder.link(builder.plain())), comparesOutputs_(comparesOutputs) {
  for (const RecordedWorkload &workload : workloads) {
    expected_.emplace_back(workload.files);
    seconds_.push_back(workload.sampledSeconds);
  }
  // Two runs show which outputs vary by themselves.
  for (std::size_t workload = 0; workload < workloads.size(); ++workload) {
    const Run first = run(workload, plain_, false);
    seconds_[workload] = std::min(first.seconds, run(workload, plain_, false).seconds);
    timesItself_.push_back(!first.benchmarks.empty());
  }
}

Run Track::run(std::size_t workload, const Build &build, bool sampled) {
  const WorkloadCommand &command = workloads_[workload].command;
  Run run = runWorkload(command, build, {.sampled = sampled, .limitSeconds = 10 + (10 * seconds_[workload])});
  if (build != plain_)
    return run;
  if (!run.failure.empty())
    throw CommandError(
        "the workload `" + quoteCommand(command.words) + "` " + run.failure +
        " on the plain build, on which it ran before; it must be one that can be run again and again");
  if (comparesOutputs_)
    expected_[workload].learn(run);
  return run;
}

std::string Track::differenceIn(const Build &build, bool endsAlone) {
  const auto differenceOn = [&](std::size_t workload) {
    const Run hinted = run(workload, build, false);
    return endsAlone ? hinted.failure : expected_[workload].differenceIn(hinted);
  };
  for (std::size_t workload = 0; workload < workloads_.size(); ++workload) {
    if (differenceOn(workload).empty())
      continue;
    // The output may be one that changes now and then, as the date does.
    run(workload, plain_, false);
    if (const std::string difference = differenceOn(workload); !difference.empty())
      return "`" + quoteCommand(workloads_[workload].command.words) + "` " + difference;
  }
  return "";
}

Track::Runs Track::race(const std::vector<Build> &builds, bool sampled, double seconds, bool confirms) {
  // What is to be confirmed needs an interval, whatever the budget.
  const double least = confirms ? fewestRounds(builds.size()) : 3;
  // Past these, more time buys little.
  constexpr double goodRounds = 21;
  constexpr double mostRounds = 41;
  constexpr double goodSeconds = 8;
  const std::size_t entrants = builds.size() + 1;
  const double round =
      std::reduce(seconds_.begin(), seconds_.end()) * static_cast<double>(entrants) * (sampled ? 1.3 : 1);
  const auto rounds = static_cast<std::size_t>(std::max(
      std::min(std::clamp(goodSeconds / round, builds.size() > 1 ? goodRounds / 3 : goodRounds, mostRounds),
               seconds / round),
      least));

  Runs runs(entrants, std::vector<std::vector<Run>>(workloads_.size()));
  for (std::size_t turn = 0; turn < rounds; ++turn)
    for (std::size_t workload = 0; workload < workloads_.size(); ++workload)
      for (std::size_t step = 0; step < entrants && !(sampled && timesItself_[workload]); ++step) {
        const std::size_t entrant = (turn + step) % entrants;
        Run &made = runs[entrant][workload].emplace_back(
            run(workload, entrant == 0 ? plain_ : builds[entrant - 1], sampled));
        if (!made.failure.empty())
          throw CommandError("the workload `" + quoteCommand(workloads_[workload].command.words) + "` " +
                             made.failure +
                             " on a hinted build, on which it ran before; the lock is left as it was");
        made.output = made.errors = {};
      }
  return runs;
}

void Track::leavePlainOutputs() {
  for (std::size_t workload = 0; workload < workloads_.size(); ++workload)
    if (!workloads_[workload].files.empty())
      run(workload, plain_, false);
}

Words Track::outputNames(bool compared) const {
  std::set<std::string> names;
  for (const ExpectedOutputs &outputs : expected_)
    for (std::string &name : outputs.names(compared))
      names.insert(std::move(name));
  return {names.begin(), names.end()};
}

} // namespace looptune
