// What a nest's hints ask for, as a value. The clauses of a lock are one way to spell it.
#pragma once

#include "passes/ir/llvm_fwd.h"

namespace looptune {

struct Step {
  /// In the order in which they are carried out.
  enum class Kind : std::uint8_t { Interchange, Tile, Split, Jam, Vectorize, SkipAhead };

  Kind kind = Kind::Vectorize;
  llvm::Loop *loop = nullptr;
  /// The iterations in a strip, a group or a vector. An interchange has none.
  unsigned size = 0;
};

/// Steps that change the order of loops come first, inner loops before outer ones. Then come those that run
/// iterations side by side, outer loops before inner ones.
using Schedule = std::vector<Step>;

} // namespace looptune
