// How a search's time is spent. The confirmation's time is set aside first. Each climb is then offered a
// slice of the rest, by how much it has to gain, so that the first cannot starve the others.
#pragma once

#include "support/deadline.h"

namespace looptune {

class Budget {
public:
  /// `reserved` seconds of the deadline's are not the search's. The weights of all climbs add up to
  /// `weights`; with 0, each may take all that is left.
  Budget(const Deadline &deadline, double reserved, double weights)
      : deadline_(deadline), reserved_(reserved), weights_(weights) {}

  [[nodiscard]] double left() const;
  /// The slice of the next climb, or else only passes over its weight.
  Deadline take(double weight);

private:
  const Deadline &deadline_;
  double reserved_;
  double weights_;
};

} // namespace looptune
