// Locks from several machines as one.
//
// Entries for different targets never meet. Those for one target that were measured on different CPUs do, in
// a build that is to run on both. The hints of a function were measured together, so each function is judged
// as a whole: if its CPUs disagree, all its entries are marked as only for their own CPU.
#pragma once

#include "passes/formats/lock.h"

namespace looptune {

/// The model in a text like "AMD EPYC (family 25, model 1)", as LockEntry::onlyOn has it; 0 if there is none.
unsigned modelIn(const std::string &cpu);

/// Takes out the entries that are only for other CPUs, so that the rest can be tuned again on this one.
Lock takeOtherCpus(Lock &lock, const std::string &cpu);
/// Puts them back. What a function has gained meanwhile is then only for the CPU that it was measured on.
void restoreOtherCpus(Lock &lock, const Lock &others);

/// Merges locks that were each changed from `base`. What one removed goes, unless another changed it. Of two
/// findings for one function and CPU, the earlier lock's stands, and `conflicts` gets the other's place.
///
/// `cpus` is empty, or has for each lock the CPU on which it was just tuned, all for the same targets. Each
/// then speaks only for its own CPU, and a function that won nothing there is known not to want the others'
/// hints.
Lock mergeLocks(const Lock &base, const std::vector<Lock> &locks, const std::vector<std::string> &cpus = {},
                std::vector<std::string> *conflicts = nullptr);

} // namespace looptune
