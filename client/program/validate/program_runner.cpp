#include "client/program/validate/program_runner.h"

#include "support/statistics.h"

#include <algorithm>
#include <numeric>

namespace looptune {

void ProgramRunner::learn(Build plain) {
  if (!runner_) {
    std::vector<WorkloadCommand> commands;
    std::ranges::transform(workloads_, std::back_inserter(commands), &RecordedWorkload::command);
    runner_ = std::make_unique<WorkloadRunner>(WorkloadRunner::open(builder_, commands));
  }
  plain_ = std::move(plain);
  expected_.clear();
  seconds_.clear();
  setupSeconds_ = 0;
  isBenchmark_.clear();
  for (std::size_t workload = 0; workload < workloads_.size(); ++workload) {
    expected_.emplace_back();
    seconds_.push_back(workloads_[workload].sampledSeconds);
    const Run first = run(workload, plain_, false, true);
    const Run second = run(workload, plain_, false, true);
    seconds_[workload] = std::min(first.seconds, second.seconds);
    setupSeconds_ += second.setupSeconds;
    isBenchmark_.push_back(!first.benchmarks.empty());
  }
}

Run ProgramRunner::run(std::size_t workload, const Build &build, bool sampled, bool readsOutputs) {
  const WorkloadCommand &command = workloads_[workload].command;
  Run run = runner_->run(command, build,
                         {.sampled = sampled,
                          .readsOutputs = readsOutputs && comparesOutputs_,
                          .limitSeconds = 10 + (10 * seconds_[workload])});
  if (build != plain_)
    return run;
  if (!run.failure.empty())
    throw CommandError(
        "the workload `" + quoteCommand(command.words) + "` " + run.failure +
        " on the plain build, on which it ran before; it must be one that can be run again and again");
  if (readsOutputs && comparesOutputs_)
    expected_[workload].learn(run.outputs);
  return run;
}

std::string ProgramRunner::differenceIn(const Build &build, bool endsAlone) {
  const auto differenceOn = [&](std::size_t workload) {
    const Run hinted = run(workload, build, false, !endsAlone);
    return endsAlone || !hinted.failure.empty() ? hinted.failure
                                                : expected_[workload].differenceIn(hinted.outputs);
  };
  for (std::size_t workload = 0; workload < workloads_.size(); ++workload) {
    if (differenceOn(workload).empty())
      continue;
    // The output may be one that changes now and then, as the date does.
    run(workload, plain_, false, true);
    if (const std::string difference = differenceOn(workload); !difference.empty())
      return "`" + quoteCommand(workloads_[workload].command.words) + "` " + difference;
  }
  return "";
}

ProgramRunner::Runs ProgramRunner::race(const std::vector<Build> &builds, bool sampled,
                                        const RacePlan &plan) {
  constexpr double fewestToChoose = 3;
  constexpr double samplingOverhead = 1.3;
  const double least = plan.decides ? fewestRounds(plan.comparisons) : fewestToChoose;
  // More rounds or seconds than these make the result hardly more precise.
  constexpr double goodRounds = 21;
  constexpr double mostRounds = 41;
  constexpr double goodSeconds = 8;
  const std::size_t lanes = builds.size() + (plan.decides ? 2 : 1);
  const double round = std::reduce(seconds_.begin(), seconds_.end(), setupSeconds_) *
                       static_cast<double>(lanes) * (sampled ? samplingOverhead : 1);
  const double wanted = plan.expectsMuch || builds.size() > 1 ? goodRounds / 3 : goodRounds;
  const auto rounds = static_cast<std::size_t>(
      std::max(std::min(std::clamp(goodSeconds / round, wanted, mostRounds), plan.seconds / round), least));

  Runs runs(lanes, std::vector<std::vector<Run>>(workloads_.size()));
  for (std::size_t turn = 0; turn < rounds; ++turn)
    for (std::size_t workload = 0; workload < workloads_.size(); ++workload)
      for (std::size_t step = 0; step < lanes && !(sampled && isBenchmark_[workload]); ++step) {
        const std::size_t lane = (turn + step) % lanes;
        const Run &made = runs[lane][workload].emplace_back(
            run(workload, lane == 0 || lane > builds.size() ? plain_ : builds[lane - 1], sampled, false));
        if (!made.failure.empty())
          throw CommandError("the workload `" + quoteCommand(workloads_[workload].command.words) + "` " +
                             made.failure +
                             " on a hinted build, on which it ran before; the lock is left as it was");
      }
  return runs;
}

Words ProgramRunner::outputNames(bool compared) const {
  std::set<std::string> names;
  for (const ExpectedOutputs &outputs : expected_)
    for (std::string &name : outputs.names(compared))
      names.insert(std::move(name));
  // A longer list would drown the report.
  constexpr std::size_t mostNames = 12;
  Words listed(names.begin(), names.end());
  if (listed.size() > mostNames) {
    listed.resize(mostNames);
    listed.back() = "and " + std::to_string(names.size() - mostNames + 1) + " more";
  }
  return listed;
}

} // namespace looptune
