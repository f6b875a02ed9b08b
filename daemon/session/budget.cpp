#include "daemon/session/budget.h"

#include <algorithm>

namespace looptune {

double Budget::left() const {
  return std::max(deadline_.left() - reserved_, 0.0);
}

Deadline Budget::take(double weight) {
  // Most climbs need less than their part.
  constexpr double overbooking = 2;
  const double part = weights_ > overbooking * weight ? overbooking * weight / weights_ : 1;
  weights_ -= weight;
  return Deadline(part * left());
}

} // namespace looptune
