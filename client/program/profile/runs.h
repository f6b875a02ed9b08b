#pragma once

#include "client/program/build/builder.h"
#include "client/program/profile/outputs.h"
#include "client/program/profile/profiler.h"
#include "client/program/profile/workload.h"
#include "client/program/view/private_view.h"

namespace looptune {

struct Run {
  /// How the run failed, in words; empty if it succeeded.
  std::string failure;
  /// The end of what a run that failed printed.
  std::string lastWords;
  double seconds = 0;
  /// What its view took to make and to take down, which `seconds` leaves out.
  double setupSeconds = 0;
  /// The paths that it wrote, made or removed, and the digests of its outputs. RunOptions must ask for them.
  std::set<fs::path> changes;
  Outputs outputs;
  std::uintmax_t outputBytes = 0;
  Samples samples;
  /// A Google Benchmark binary runs for a fixed time, so this has each benchmark's time for one iteration.
  std::map<std::string, double> benchmarks;
  /// What became of RunOptions::clocks.
  std::string clocks;
};

struct RunOptions {
  bool sampled = false;
  bool readsOutputs = false;
  /// 0 means no limit.
  double limitSeconds = 0;
  /// For a switching copy, the file that it starts with.
  std::string clocks;
};

/// Runs workloads on copies of a program, in a private view of the files. A command may reach the program by
/// any route, so the copies take the places of the real binaries there.
class WorkloadRunner {
public:
  /// For these commands. Their writes in the `shared` folders are real.
  static WorkloadRunner open(const Builder &builder, const std::vector<WorkloadCommand> &commands,
                             std::set<fs::path> shared = {});

  /// Throws CommandError if the command cannot be run at all.
  Run run(const WorkloadCommand &command, const Build &build, const RunOptions &options = {});

  /// Why only the project and the files that the commands name are kept from change; empty if all files are.
  [[nodiscard]] const std::string &obstacle() const { return view_->obstacle(); }

private:
  WorkloadRunner() = default;
  Run runOnce(const WorkloadCommand &command, const Build &build, const RunOptions &options);
  [[nodiscard]] Entries entriesFor(const WorkloadCommand &command, const Build &build,
                                   const Tracing &tracing) const;
  [[nodiscard]] Launch launchOf(const WorkloadCommand &command, const Build &build) const;
  void readResults(const Build &build, const RunOptions &options, Run &run) const;

  std::unique_ptr<PrivateView> view_;
  /// It takes a run's standard output and errors, and what else the run tells looptune.
  fs::path folder_;
  bool hasRanks_ = false;
  /// The commands that have been run.
  std::set<Words> tried_;
};

/// Runs the user's own program on the real files, with this process's output. Returns how it failed, if it
/// did.
std::string runForReal(const WorkloadCommand &command);

} // namespace looptune
