// Nests of one shape mostly want the same hints, so the search starts from what won on another.
#pragma once

#include "daemon/search/context.h"

namespace looptune {

/// Sets each loop's LoopModel.nest_place.
void placeLoops(wire::Study &study);

/// `base` with the nest hints that won on stored nests like the one from `root` down, the latest first.
std::vector<v1::Variant> similarWinners(const TuningContext &context, const v1::Variant &base, unsigned root);

} // namespace looptune
