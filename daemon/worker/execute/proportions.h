// Made-up sizes that suit a nest. Its depth alone says little: a stencil's loops over time and over its
// neighbours do not grow with the grid, and a filter has far fewer taps than samples. A few small traces tell
// these apart.
#pragma once

#include "daemon/worker/execute/runtime.h"

namespace looptune {

/// The size that gives a nest of this many growing loops a few thousand iterations, on data that fits the
/// caches.
std::int64_t sizeAtDepth(int depth);

/// `guess` with a larger size, or with some inputs as windows. Nothing if it suits the function as it is.
std::optional<Recipe::Guess> fitProportions(const Runtime &runtime, const Recipe::Guess &guess,
                                            const v1::Workload &given);

/// Raises the lengths of Rust's slices, one at a time, until the function no longer panics or the time is up.
Recipe::Guess fitLengths(const Runtime &runtime, Recipe::Guess guess, const v1::Workload &given,
                         double seconds);

} // namespace looptune
