// Slurm, through its commands. Each function throws CommandError with Slurm's own message.
#pragma once

#include "support/process.h"

namespace looptune::slurm {

/// What the site allows in one partition.
struct Partition {
  std::string name;
  /// The cluster's name and the partition's nodes.
  std::string identity;
  /// 0 if Slurm does not know it.
  unsigned nodes = 0;
  /// The longest time limit; 0 if there is none.
  unsigned mostMinutes = 0;
  /// The most tasks that one array may have now. 0 if the site has no arrays.
  unsigned mostTasks = 0;
};
/// An empty name stands for the default partition.
Partition describe(const std::string &name);

struct Array {
  /// The jobs' name, by which alone they are found again: Slurm uses its numbers anew.
  std::string name;
  std::string partition;
  /// 0 makes a plain job.
  unsigned tasks = 0;
  unsigned minutes = 0;
  bool exclusive = false;
  /// They come after those above, and so override them.
  Words options;
  /// The jobs run in this folder, and write their logs to `logs` in it.
  std::filesystem::path folder;
  /// A batch script and its arguments.
  Words command;
};
void submit(const Array &array);

/// A task that waits or runs.
struct Job {
  std::string partition;
  bool pending = false;
  /// Why it waits.
  std::string reason;
};
/// This user's jobs of that name.
std::vector<Job> jobsNamed(const std::string &name);
void cancel(const std::string &name);

} // namespace looptune::slurm
