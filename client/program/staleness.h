#pragma once

#include "client/program/builder.h"

namespace looptune {

/// Why an entry is not applied in a build.
struct Standing {
  /// Otherwise it is for another build, and may well hold there.
  bool stale = false;
  std::string reason;
};

/// For an entry of which Builder::loopOf knows nothing.
Standing standingOf(const LockEntry &entry, const Builder &builder);

} // namespace looptune
