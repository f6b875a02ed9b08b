// The search for nest hints, in the copy that each nest's guards make.
//
// The hints of one nest depend on each other, so it climbs through all the nest's loops at once: first each
// hint alone, then the best with one loop's hint changed or added, and last the best for the values that were
// seen.
#pragma once

#include "daemon/search/trials.h"

#include <set>

namespace looptune {

struct NestWins {
  /// The best hints of all the nests together, and their score.
  v1::Variant variant;
  double gain = 1;
  /// The outermost loop of each nest that gained.
  std::vector<unsigned> roots;
  /// The inner loops of nests that gained far more than a guard on one of those would.
  std::set<unsigned> outdone;
  /// The loops of nests that gained as much, and are so slow to time, that little more is worth trying.
  std::set<unsigned> settled;
};

NestWins searchNests(const TuningContext &context, Trials &trials, const std::vector<unsigned> &loops,
                     double seconds);
/// Tries each nest's hints in place of those that `best` has there.
void graftNests(const TuningContext &context, Trials &trials, const NestWins &nests, const Candidate &best,
                double seconds);

} // namespace looptune
