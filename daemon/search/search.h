// The search: which hints to try next. It only nominates, and daemon/measure decides.
//
// It takes one loop at a time, inner loops first and the busiest first, on top of the best hints so far:
//
//  1. Open. The loop's Space gives a spread of candidates from the table of hint kinds.
//  2. Screen. Trials compiles each one, drops those whose code it has seen, and times the rest briefly.
//  3. Climb. The neighbours of the best are screened, for as long as the best improves.
//  4. Guard. When all loops have had their turn, each nest gets its best guards, and steps 1 to 3 are
//     repeated on the loops of the guarded copies.
//  5. Seek advice. A few variants that need a permission, `restrict` or a flag get a quick estimate.
//
// Nest hints have a climb of their own (nest_search.h), which comes before all this.
//
// Example: a dot product of 768 bytes, which LLVM vectorises at width 8 and interleaves 4 times.
//
//     opening  width 8 x 1: 0.8   16 x 1: 1.1   16 x 4: 1.4   32 x 1: 1.6   32 x 4: 1.7   64 x 1: 1.5
//     step 1   around 32 x 4 and 32 x 1:        32 x 2: 1.9   32 x 8: 1.3   64 x 4: 1.4
//     step 2   around 32 x 2:                   64 x 2: 1.6, so the climb ends
//
// The finalists are 32 x 2 and any within 6% of it. `looptune tune --trace search` prints a real search, with
// the reason for each candidate that is left out. Its numbers are in parameters.h.
#pragma once

#include "daemon/search/trials.h"

namespace looptune {

/// What the search puts forward. It claims nothing: the experiment decides.
struct Nominees {
  /// Hint sets that could be applied as they are: in the source, and only through a lock.
  Candidates finalists;
  Candidates guarded;
  /// The best of each kind of advice.
  Candidates advice;
  /// With no finalist: the hint that helps one workload most, and slows another.
  Candidate *tradeOff = nullptr;
};

/// The share of the function's work that each loop does, with the loops inside it.
std::vector<double> workShares(const TuningContext &context);
/// A loop that does less than this cannot give a gain that counts.
double leastShare(const Goals &goals);

/// Climbs through the hints of one loop after another, each time on top of the best hints so far.
Nominees nominate(const TuningContext &context, Trials &trials, const std::vector<unsigned> &loops,
                  double seconds);

} // namespace looptune
