// What a build shows about the entries of a lock that it does not apply.
#pragma once

#include "client/program/build/builder.h"

namespace looptune {

/// Why an entry is not applied in a build.
struct Standing {
  /// No build can apply the entry any more, so it may be removed. If false, it may well hold in another
  /// build.
  bool stale = false;
  std::string reason;
  /// The entry's loop is in the source as it was tuned.
  bool fits = false;
  /// The entry is for this build's target and its loop is not there, but other flags may be the cause.
  bool isMissed = false;
};

/// Explains an entry for which Builder::loopOf finds no loop.
Standing standingOf(const LockEntry &entry, const Builder &builder);
/// Tells the user that a tuning has left an entry that is missed, and what to do about it.
std::string describeMissed(const LockEntry &entry, const Standing &standing);

/// The entry that the loop is likely to have had before an edit: of its function's stale entries in its
/// column, the one on the nearest line. Null if there is none.
const LockEntry *staleEntryOf(const ListedLoop &loop, const Lock &lock, const Builder &builder);

/// LockEntry::flags for an entry of this loop.
std::string flagsOf(const ListedLoop &loop, const Builder &builder);
/// Whether the build compiles the entry's file with the flags that the entry was tuned with.
bool hasFlagsOf(const LockEntry &entry, const Builder &builder);

/// The mark of the outermost loop around the entry's loop, or 0 if the build does not apply the entry.
Mark nestOf(const LockEntry &entry, const Builder &builder);
Mark nestOf(const ListedLoop &loop, const Builder &builder);

} // namespace looptune
