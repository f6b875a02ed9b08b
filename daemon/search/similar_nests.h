// Nests of one shape mostly want the same hints, so the search starts from what won on another.
#pragma once

#include "daemon/search/context.h"

namespace looptune {

/// Sets each loop's LoopModel.nest_place.
void placeLoops(wire::Study &study);

/// `base` with the nest hints that won on stored nests like the one from `root` down, the latest first.
std::vector<v1::Variant> similarWinners(const TuningContext &context, const v1::Variant &base, unsigned root);

/// `base` with the nest hints that it has on `sibling` also on `root`, if the two nests have as many loops.
std::optional<v1::Variant> likeSibling(const TuningContext &context, v1::Variant base, unsigned root,
                                       unsigned sibling);

} // namespace looptune
