#pragma once

#include "client/program/validate/program_clock.h"
#include "support/race/racer.h"

namespace looptune {

/// By group, the options that are still to be judged.
using OpenOptions = std::map<std::size_t, std::vector<Option>>;

/// Each group's open option of this rank.
Choice choiceOfRank(const OpenOptions &open, std::size_t rank);

/// Races all open options in a switching copy. Returns the winners of the groups for which that gives a clear
/// answer, and leaves in `open` only what needs another race.
Choice settleBySwitching(ProgramClock &clock, double minGain, const Deadline &deadline,
                         Candidates &candidates, OpenOptions &open);

} // namespace looptune
