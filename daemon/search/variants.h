// Variants as the search and the experiment change them, one loop at a time.
#pragma once

#include "daemon/search/context.h"

#include <set>

namespace looptune {

/// `base` with another hint, or none, on one loop. Hints stay sorted by loop, so that equal variants compare
/// equal.
v1::Variant with(const v1::Variant &base, unsigned loop, const std::optional<Hint> &hint);

/// Nothing if the variant has no hint for the loop, or one that no clauses give.
std::optional<Settings> settingsOn(const v1::Variant &variant, unsigned loop, Dialect dialect);
Settings guardsOn(const v1::Variant &variant, unsigned loop);
bool isGuarded(const v1::Variant &variant);

/// The loop and all that are inside it once callees are inlined.
std::set<unsigned> nestOf(const TuningContext &context, unsigned loop);
/// The loops that are inside no other once callees are inlined.
std::vector<unsigned> outermostLoops(const TuningContext &context);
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

struct TripPoint {
  double trips = 0;
  bool loses = false;
};

/// The limits that keep the points next to `anchor`, and leave out every one at which a hint loses.
TripLimits limitsAround(double anchor, std::vector<TripPoint> points);

/// `base` with all its hints in the loop's nest behind a test of the loop's trip count.
v1::Variant withLimits(const TuningContext &context, v1::Variant base, unsigned loop, TripLimits limits);

} // namespace looptune
