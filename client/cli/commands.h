#pragma once

#include "client/toolchain/compilation.h"
#include "support/command_error.h"

namespace looptune {

/// The command line, as typed. Commands throw CommandError.
struct Invocation {
  /// The words before any `--`.
  Words typed;
  std::string server;
  std::string tls;
  bool json = false;
  /// Of a report that is not JSON: text, lines or sarif.
  std::string format = "text";
  bool verbose = false;

  /// `file` is the first of `files`, for the commands that take several.
  std::string file;
  Words files;
  Words functions;
  Words loops;
  unsigned line = 0;
  Compilation::Choices compile;

  Words arguments;
  Words links;
  Words allow;
  Words tries;
  std::optional<std::string> budget;
  std::optional<std::string> tolerance;
  std::optional<std::string> minGain;
  std::optional<std::string> maxGrowth;
  bool noGuards = false;
  bool retune = false;
  bool exhaustive = false;
  bool detach = false;

  /// How hints are spelled. If empty, the spelling suits the file's language.
  std::string emit;
  bool apply = false;
  bool diff = false;
  bool writeLock = false;
  bool timeReport = false;
  Words trace;
  std::string report;
  std::string benchmarkOut;

  /// From --run: the arguments for the main function of a one-file program.
  std::optional<std::string> run;
  Words workload;
  Words programs;
  std::string lock;
  std::string name;
  bool reset = false;
  bool ignoreOutput = false;
  int exitStatus = 0;

  bool slurm = false;
  bool noSlurm = false;
  Words partitions;
  Words slurmOptions;
  /// In a task on a cluster: the file for the result, which is then neither printed nor locked.
  std::string onNode;
  /// For `lock merge`.
  std::string base;
  std::string output;
  /// For `explain`.
  bool plan = false;
  /// For `check`.
  bool mustApply = false;

  std::string job;
  std::string key;
  std::string olderThan = "30d";
  bool winnersOnly = false;
};

ExitStatus tune(const Invocation &invocation);
ExitStatus explain(const Invocation &invocation);
ExitStatus sendRequest(const Invocation &invocation);
ExitStatus serveJudge(const Invocation &invocation);
ExitStatus doctor(const Invocation &invocation);

ExitStatus startDaemon(const Invocation &invocation);
ExitStatus stopDaemon(const Invocation &invocation);
ExitStatus showDaemon(const Invocation &invocation);
ExitStatus listJobs(const Invocation &invocation);
ExitStatus waitForJob(const Invocation &invocation);
ExitStatus cancelJob(const Invocation &invocation);

ExitStatus listStore(const Invocation &invocation);
ExitStatus showStored(const Invocation &invocation);
ExitStatus exportStore(const Invocation &invocation);
ExitStatus importStore(const Invocation &invocation);
ExitStatus pruneStore(const Invocation &invocation);

// The commands on a whole program.
ExitStatus recordWorkload(const Invocation &invocation);
ExitStatus tuneRecorded(const Invocation &invocation);
ExitStatus verifyRecorded(const Invocation &invocation);
/// `looptune tune FILE --run`.
ExitStatus tuneOneFile(const Invocation &invocation);
/// `looptune sample`, which a rank becomes.
ExitStatus sampleAsRank(const Invocation &invocation);

ExitStatus checkLock(const Invocation &invocation);
ExitStatus applyLock(const Invocation &invocation);
ExitStatus mergeLockFiles(const Invocation &invocation);

/// Adds what the nearest LoopTune.toml says of Slurm, and sets `slurm` if the work is to go there.
Invocation withClusterSettings(Invocation invocation);
ExitStatus tuneOnCluster(const Invocation &invocation);
/// `looptune task`, which a batch script runs.
ExitStatus runAsTask(const Invocation &invocation);
ExitStatus waitForBatch(const Invocation &invocation);
ExitStatus cancelBatch(const Invocation &invocation);

} // namespace looptune
