#include "client/program/validate/program_runner.h"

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
  outputBytes_ = 0;
  isBenchmark_.clear();
  for (std::size_t workload = 0; workload < workloads_.size(); ++workload) {
    expected_.emplace_back();
    seconds_.push_back(workloads_[workload].sampledSeconds);
    const Run first = run(workload, plain_, false, true);
    const Run second = run(workload, plain_, false, true);
    seconds_[workload] = std::min(first.seconds, second.seconds);
    setupSeconds_ += second.setupSeconds;
    outputBytes_ += second.outputBytes;
    isBenchmark_.push_back(!first.benchmarks.empty());
  }
}

Run ProgramRunner::run(std::size_t workload, const Build &build, bool sampled, bool readsOutputs) {
  const WorkloadCommand &command = workloads_[workload].command;
  Run run = runner_->run(command, build,
                         {.sampled = sampled,
                          .readsOutputs = readsOutputs && comparesOutputs_,
                          .limitSeconds = limitOf(workload)});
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

std::string ProgramRunner::differenceIn(const Build &build, bool onlyExitStatus) {
  const auto differenceOn = [&](std::size_t workload) {
    const Run hinted = run(workload, build, false, !onlyExitStatus);
    return onlyExitStatus || !hinted.failure.empty() ? hinted.failure
                                                     : expected_[workload].differenceIn(hinted.outputs);
  };
  for (std::size_t workload = 0; workload < workloads_.size(); ++workload) {
    if (differenceOn(workload).empty())
      continue;
    // The output may be one that changes now and then, as the date does. Or it may be a rounded time, which
    // the slower sampled run then changes too.
    run(workload, plain_, true, true);
    if (const std::string difference = differenceOn(workload); !difference.empty())
      return "`" + quoteCommand(workloads_[workload].command.words) + "` " + difference;
  }
  return "";
}

std::string ProgramRunner::clocksAfter(std::size_t workload, const Build &build, std::string clocks) {
  const Run made = runner_->run(workloads_[workload].command, build,
                                {.limitSeconds = limitOf(workload), .clocks = std::move(clocks)});
  return made.failure.empty() ? made.clocks : "";
}

double ProgramRunner::secondsPerRun(bool sampled) const {
  constexpr double samplingOverhead = 1.3;
  return std::reduce(seconds_.begin(), seconds_.end(), setupSeconds_) * (sampled ? samplingOverhead : 1);
}

ProgramRunner::Runs ProgramRunner::race(const std::vector<Build> &builds, bool sampled, const Heat &heat) {
  const std::size_t arms = builds.size() + (heat.purpose == Heat::Purpose::Deciding ? 2 : 1);
  Runs runs(arms, std::vector<std::vector<Run>>(workloads_.size()));
  for (std::size_t turn = 0; turn < heat.rounds; ++turn)
    for (std::size_t workload = 0; workload < workloads_.size(); ++workload)
      for (std::size_t step = 0; step < arms && !(sampled && isBenchmark_[workload]); ++step) {
        const std::size_t arm = (turn + step) % arms;
        const Run &made = runs[arm][workload].emplace_back(
            run(workload, arm == 0 || arm > builds.size() ? plain_ : builds[arm - 1], sampled, false));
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
