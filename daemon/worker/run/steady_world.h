// Code that times itself or draws random numbers could never be compared with a variant of itself. So its
// clock is a counter, and both that and `rand` start afresh for each call whose result matters.
#pragma once

#include <string_view>

namespace looptune {

/// What stands in for this library function, or null.
void *steadyReplacement(std::string_view name);

void rewindWorld();

} // namespace looptune
