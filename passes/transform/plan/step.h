// What a nest's hints ask for, as a value. The clauses of a lock are one way to spell it.
#pragma once

#include "passes/hint/kinds.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

struct Step {
  /// The nest hint that asks for it.
  using Kind = HintKind::Member;

  [[nodiscard]] bool is(Kind other) const { return kind == other; }

  Kind kind;
  llvm::Loop *loop = nullptr;
  /// Its count, such as the iterations in a strip, a group or a vector.
  unsigned size = 0;
};

/// Steps that change the order of loops come first, and then those that run iterations side by side.
using Schedule = std::vector<Step>;

} // namespace looptune
