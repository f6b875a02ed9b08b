// A nest whose calls come in two shapes may have a plan for each. The first is behind a test of a trip count,
// and the general one serves the calls that fail a test of the first.
#pragma once

#include "passes/hint/settings.h"

namespace looptune {

/// What one loop has of each plan. Either may be empty.
struct Plans {
  Hint forShape;
  Hint general;

  static Plans in(const Hint &hint);
  /// One hint, which only a lock can apply.
  [[nodiscard]] Hint joined() const;
};

} // namespace looptune
