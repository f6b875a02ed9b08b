// What the plugin leaves in the code that it compiles, to say which entries of a lock are in it. Each line
// goes where a compiler leaves its version: the `.comment` section, which is not loaded, and which compiler
// caches, LTO, linkers and `strip` all keep. A line depends only on its entry, so builds stay reproducible.
#pragma once

#include "passes/formats/lock.h"

#include <set>

namespace looptune {

/// 16 hex digits that are the same in every build of looptune.
std::string stableDigest(std::string_view text);
/// A digest of what in the entry decides the code.
std::string digestOf(const LockEntry &entry);
/// How the plugin names the entry in its notes: its place, and any CPU that it is only for.
std::string labelOf(const LockEntry &entry);

struct BuildEvidence {
  /// The digests of the entries that were applied, and of those that need the plugin in the linker too.
  std::set<std::string> applied;
  std::set<std::string> awaiting;
  /// The digests of the labels of the entries that the plugin took back in the linker, where it has no lock.
  std::set<std::string> withheld;

  /// Adds the lines that are anywhere in these bytes. Returns whether there were any.
  bool read(std::string_view bytes);
  [[nodiscard]] std::vector<std::string> lines() const;
  [[nodiscard]] bool hasHints() const { return !applied.empty() || !awaiting.empty(); }
};

} // namespace looptune
