// How the open function's loops lie inside each other once callees are inlined, and where its work is.
#pragma once

#include "daemon/session/context.h"

#include <set>

namespace looptune {

/// The loop and all that are inside it.
std::set<unsigned> nestOf(const TuningContext &context, unsigned loop);
/// The loops that are inside no other.
std::vector<unsigned> outermostLoops(const TuningContext &context);
/// Those of `loops` that are inside no other of them.
std::vector<unsigned> outermostOf(const TuningContext &context, const std::vector<unsigned> &loops);
/// The share of the function's work that each loop does, with the loops inside it.
std::vector<double> workShares(const TuningContext &context);

/// Gives each loop of a nest its LoopModel.nest_place.
void placeLoops(wire::Study &study);

} // namespace looptune
