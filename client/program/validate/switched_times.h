// From the clocks of a switching copy (passes/formats/switching.h) to paired rounds.
#pragma once

#include "passes/formats/switching.h"
#include "support/race/statistics.h"

#include <string>

namespace looptune {

/// The file that a run starts with.
std::string emptyClocks(const switching::Header &header);

/// `runs` are the files after one run with each rotation. Deals the slot's turns out to `rounds` rounds of
/// like work, and returns each arm's ratios to arm 0. Returns nothing if its calls are too brief, too few or
/// too unequal for that.
std::vector<LogRatios> compareArms(const std::vector<std::string> &runs, unsigned slot, unsigned rounds);

} // namespace looptune
