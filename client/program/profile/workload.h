#pragma once

#include "client/program/view/layout.h"
#include "support/quoting.h"

#include <set>

namespace looptune {

/// A command that exercises the program, and all that it was given. It is run many times.
struct WorkloadCommand {
  Words words;
  std::string directory;
  /// The file that is the command's standard input.
  std::string input = "/dev/null";
  /// NAME=VALUE settings. They may hold secrets, so they go nowhere but to the workload and its own folder.
  Words environment;
  /// The files that it changes, as they were before it was recorded.
  Entries startingState;
  /// The status with which it ends when all is well.
  int exitStatus = 0;
};

/// Whether a NAME=VALUE setting says how many threads a program uses, or where.
bool isAboutThreads(std::string_view setting);
/// The command's environment. What describes a Slurm job is taken from the present job, if that is another.
Words environmentOf(const WorkloadCommand &command);

/// The files and folders that a run of the command could change by the names that it is given. They need not
/// exist yet.
std::set<fs::path> filesNamedBy(const WorkloadCommand &command);
/// The folders that its environment names, such as the home.
std::set<fs::path> foldersInEnvironment(const WorkloadCommand &command);
/// Whether the command, or a script that it names, mentions srun, mpirun or mpiexec.
bool mayLaunchRanks(const WorkloadCommand &command);

} // namespace looptune
