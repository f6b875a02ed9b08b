#pragma once

#include "passes/formats/listing.h"

#include <set>

namespace looptune {

/// Reports unapplied hints on standard error, once a module. It is not a warning, so -Werror is unaffected.
struct Notes {
  /// Counts a hint that was tuned in this file as withheld if every copy of its loop was spared.
  void settle();
  void print(const std::string &file);

  /// These two become Listing::withheld and Listing::spared.
  std::map<std::string, std::string> withheld;
  std::map<std::string, std::string> spared;
  /// The places of the hints that were tuned in this file, and of those that some copy has kept.
  std::set<std::string> own;
  std::set<std::string> reached;
  LockOutcome outcome = LockOutcome::Plain;
};

} // namespace looptune
