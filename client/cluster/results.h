#pragma once

#include "client/cluster/batch.h"
#include "client/program/build/project.h"
#include "looptune/client.h"
#include "looptune/v1/cluster.pb.h"
#include "passes/formats/lock.h"

namespace looptune {

/// What one kind of node found, in one partition.
struct Findings {
  unsigned part = 0;
  batch::Node node;
  /// By source.
  std::map<unsigned, v1::Answer> answers;
  /// For a whole program: the lock as its tuning left it.
  std::optional<Lock> lock;
};

/// Merges the results that are there into the user's store, and returns them with what the store held before.
/// The report gets a row for each partition, with all but the answers for files. Throws CommandError.
std::vector<Findings> collect(const Batch &batch, const batch::Plan &plan, const Client &client,
                              v1::ClusterReport &report);

/// The lock in the folder `root`, with the winners of all the findings.
Lock lockWithFindings(const batch::Plan &plan, const std::vector<Findings> &all, const Lock &before,
                      const fs::path &root, v1::ClusterReport &report);

/// Takes out the entries for single CPUs of each function that can have no guard. With `mayBeStale`, leaves a
/// function as it was `before` if the loops of its new entries have changed.
void revertInapplicable(const std::vector<Unit> &units, const fs::path &root, bool mayBeStale,
                        const Lock &before, Lock &lock, v1::LockUpdate &update);

} // namespace looptune
