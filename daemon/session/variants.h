// Variants as the search and the experiment change them, one loop at a time.
#pragma once

#include "daemon/session/loops.h"

namespace looptune {

/// `base` with another hint, or none, on one loop. Hints stay sorted by loop, so that equal variants compare
/// equal.
v1::Variant with(const v1::Variant &base, unsigned loop, const std::optional<Hint> &hint);

/// Empty if the variant has none for the loop.
Hint hintOn(const v1::Variant &variant, unsigned loop);
/// Nothing if the variant has no hint for the loop, or one that no clauses give.
std::optional<Settings> settingsOn(const v1::Variant &variant, unsigned loop, Dialect dialect);
Settings guardsOn(const v1::Variant &variant, unsigned loop);
bool isGuarded(const v1::Variant &variant);

/// The loop's nest, and those of the siblings that its guard puts into the same copy.
std::set<unsigned> regionOf(const TuningContext &context, const v1::Variant &variant, unsigned loop);
/// `base` with no hint in these loops.
v1::Variant without(v1::Variant base, const std::set<unsigned> &loops);
/// `base` with no hint on the loop or inside it.
v1::Variant withoutNest(const TuningContext &context, const v1::Variant &base, unsigned loop);
/// The loop around `loop` whose guard makes a copy of it, if there is one.
std::optional<unsigned> guardAround(const TuningContext &context, const v1::Variant &variant, unsigned loop);

/// `base` with LLVM's hints for one loop, in the guarded copy if the loop has one.
v1::Variant withInCopy(const TuningContext &context, const v1::Variant &base, unsigned loop, Settings hint);

/// The trip counts at which a loop's hint is to be used. 0: no limit.
struct TripLimits {
  unsigned least = 0;
  unsigned most = 0;
  bool operator==(const TripLimits &) const = default;
};

/// A trip count may be one off in the compiled loop, so a limit keeps this far from a count that was timed.
constexpr double limitMargin = 1.1;

struct TripPoint {
  double trips = 0;
  bool loses = false;
};

/// The limits that keep the points next to `anchor`, and leave out every one at which a hint loses.
TripLimits limitsAround(double anchor, std::vector<TripPoint> points);

/// `base` with all its hints in the loop's nest behind a test of the loop's trip count.
v1::Variant withLimits(const TuningContext &context, v1::Variant base, unsigned loop, TripLimits limits);

} // namespace looptune
