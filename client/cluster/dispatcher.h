#pragma once

#include "client/cluster/batch.h"
#include "client/cluster/slurm.h"
#include "looptune/client.h"
#include "support/command_error.h"

namespace looptune {

/// How many tasks some items are packed into, and how long each may run.
struct Packing {
  unsigned tasks = 0;
  unsigned minutes = 0;
};
/// `secondsEach` is the most that an item is expected to take.
Packing pack(std::size_t items, double secondsEach, const slurm::Partition &partition);

/// How one part stands.
struct PartProgress {
  std::string partition;
  unsigned pending = 0;
  unsigned running = 0;
  /// Why tasks wait, in Slurm's words.
  std::string reason;
  std::size_t done = 0;
  std::size_t items = 0;
};
std::vector<PartProgress> progressOf(const Batch &batch, const batch::Plan &plan);

struct Refused : CommandError {
  using CommandError::CommandError;
};

/// Submits an array for each part that has items left and no task, and gives up on what has failed too often.
/// Saves the plan. Throws CommandError if Slurm cannot be asked, and Refused if it refuses the batch from the
/// start.
std::vector<PartProgress> dispatch(const Batch &batch, const Client &client, batch::Plan &plan);

} // namespace looptune
