// The search: which hints to try next. It only nominates, and daemon/measure decides.
//
// A Move (moves/) proposes variants for one loop or nest, on top of the best so far. Every move is climbed
// alike:
//
//  1. Open. The move gives a spread of candidates.
//  2. Screen. Trials compiles each one, drops those whose code it has seen, and times the rest briefly.
//  3. Climb. The neighbours of the best are screened, for as long as the best improves.
//
// The moves come in the order of what they tend to gain: the schedules of each nest, and Polly's; LLVM's
// hints on each loop, the busiest first; guards, and LLVM's hints again in their copies; and last, advice.
// The best of each class that the report needs is nominated.
//
// Example: a dot product of 768 bytes, which LLVM vectorises at width 8 and interleaves 4 times.
//
//     opening  width 8 x 1: 0.8   16 x 1: 1.1   16 x 4: 1.4   32 x 1: 1.6   32 x 4: 1.7   64 x 1: 1.5
//     wave 1   around 32 x 4 and 32 x 1:        32 x 2: 1.9   32 x 8: 1.3   64 x 4: 1.4
//     wave 2   around 32 x 2:                   64 x 2: 1.6, so the climb ends
//
// The finalists are 32 x 2 and any within 6% of it. `looptune tune --trace search` prints a real search, with
// the reason for each candidate that is left out. Its numbers are in session/parameters.h.
#pragma once

#include "daemon/search/nominees.h"

namespace looptune {

/// Searches until `reserved` seconds before the context's deadline, or through those too if it has found
/// nothing to decide on. The trials are left as cut short only if that time did not suffice.
Nominees nominate(const TuningContext &context, Trials &trials, const std::vector<unsigned> &loops,
                  double reserved);

} // namespace looptune
