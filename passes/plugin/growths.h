#pragma once

#include "passes/formats/lock.h"
#include "passes/hint/growth.h"
#include "passes/hint/shape_plan.h"

#include <algorithm>

namespace looptune {

/// How much the hints of a loop, and of those around it, enlarge it. Hints for different models of CPU, or of
/// different plans, never meet in one copy.
class Growths {
public:
  /// With the entry's hint on a loop inside.
  [[nodiscard]] Growths with(const LockEntry &entry) const {
    Growths inside;
    const Plans plans = Plans::in(entry.hint);
    for (const bool isForShape : {false, true}) {
      const Growth own = Growth::of(isForShape ? plans.forShape : plans.general);
      inside.byCopy_[{entry.onlyOn, isForShape}] = own;
      for (const auto &[copy, around] : byCopy_)
        if (copy.second == isForShape && (entry.onlyOn == 0 || copy.first == 0 || copy.first == entry.onlyOn))
          inside.raise({std::max(entry.onlyOn, copy.first), isForShape}, around.times(own));
    }
    return inside;
  }

  void add(const Growths &other) {
    for (const auto &[copy, growth] : other.byCopy_)
      raise(copy, growth);
  }

  [[nodiscard]] std::string excess() const {
    for (const auto &[copy, growth] : byCopy_)
      if (std::string excess = growth.excess(); !excess.empty())
        return excess;
    return "";
  }

private:
  /// Its model, and whether it is for a shape.
  using Copy = std::pair<unsigned, bool>;

  void raise(const Copy &copy, const Growth &growth) {
    Growth &known = byCopy_[copy];
    known = {std::max(known.copies, growth.copies), std::max(known.iterations, growth.iterations)};
  }

  std::map<Copy, Growth> byCopy_;
};

} // namespace looptune
