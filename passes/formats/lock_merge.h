// Locks from several machines or branches as one.
//
// Entries for different targets never meet. Those for one target that were measured on different CPUs do, in
// a build that is to run on both. The hints of a function were measured together, so each function is judged
// as a whole: if its CPUs disagree, the entries of one stay as they are, and serve every CPU that nobody
// tuned. Those of the others are confined to their own CPU.
#pragma once

#include "passes/formats/lock.h"

namespace looptune {

/// Merges locks that were each changed from `base`. What one removed goes, unless another changed it and it
/// is exact. Of two findings for one function and CPU, the earlier lock's stands. `conflicts` gets a line for
/// each entry that loses so, or that is changed on one side, removed on another, and not exact.
///
/// `cpus` is empty, or has for each lock the CPU on which it was just tuned, all for the same targets. Each
/// then speaks only for its own CPU, and a function that won nothing there is known not to want the others'
/// hints.
Lock mergeLocks(const Lock &base, const std::vector<Lock> &locks, const std::vector<std::string> &cpus = {},
                std::vector<std::string> *conflicts = nullptr);

/// A line for each entry of `before` that `after` lacks, has another hint for, or holds for fewer CPUs.
std::vector<std::string> describeLosses(const Lock &before, const Lock &after);

} // namespace looptune
