// What has won elsewhere, or what the user asks for, is tried first.
#pragma once

#include "daemon/search/moves/schedules.h"

namespace looptune {

/// The user's own hints with no guard, then the loop's stored winners.
Variants seedsOfLoop(const TuningContext &context, const v1::Variant &base, unsigned loop);

/// The nest hints that won on nests of the same shape in the store, and those that the `siblings` have in
/// `base`.
std::vector<NestHints> seedsOfNest(const TuningContext &context, const v1::Variant &base, unsigned root,
                                   const std::vector<unsigned> &siblings);

} // namespace looptune
