#pragma once

#include "passes/formats/listing.h"
#include "passes/ir/llvm_fwd.h"

#include <set>

namespace looptune {

/// What became of a lock's entries in one module. They are named by labelOf, which a hint's tag has as its
/// place.
struct Notes {
  /// Counts a hint that was tuned in this file as withheld if every copy of its loop was spared.
  void settle();
  /// Says in the module which entries it has; see passes/formats/evidence.h.
  void leaveEvidence(llvm::Module &module, bool isLink, bool linksLater);
  /// Reports unapplied hints on standard error, once a module. It is not a warning, so -Werror is unaffected.
  void print(const std::string &file);

  /// These two become Listing::withheld and Listing::spared.
  std::map<std::string, std::string> withheld;
  std::map<std::string, std::string> spared;
  /// The places of the hints that were tuned in this file, and of those that some copy has kept.
  std::set<std::string> own;
  std::set<std::string> reached;
  /// The places of the hints that take effect only if the linker loads the plugin.
  std::set<std::string> awaiting;
  /// The place and the digest of each entry that a loop was given.
  std::set<std::pair<std::string, std::string>> attached;
};

} // namespace looptune
