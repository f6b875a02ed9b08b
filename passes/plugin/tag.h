#pragma once

#include "passes/hint/hint.h"
#include "passes/ir/llvm_fwd.h"

#include <optional>

namespace looptune {

/// Metadata that accompanies a hint from a lock. It holds only strings, which no pass or linker inspects.
struct Tag {
  std::string place;
  bool reassoc = false;
  bool ivdep = false;
  Hint written;
  /// The lock's hint while it is parked, that is, temporarily taken off the loop.
  Hint parked;
};

std::optional<Tag> tagOf(const llvm::Loop &loop);
void setTag(llvm::Loop &loop, const std::optional<Tag> &tag);

} // namespace looptune
