// Reads, writes and generates numbers of any width.
#pragma once

#include "daemon/worker/inputs/recipe.h"

namespace looptune {

/// Scatters the bits of `value`, as SplitMix64 does.
std::uint64_t scramble(std::uint64_t value);

void writeNumber(char *address, const Shape &number, long double value);
long double readNumber(const char *address, const Shape &number);

/// Writes `count` elements. Each depends only on `stream` plus its own offset, so any part can be made first.
/// With `extremes`, some are NaN, infinite, zero of either sign, or at the limits of their type.
void writeElements(char *address, std::uint64_t count, const Recipe::Plan &plan, std::uint64_t stream,
                   bool extremes);

} // namespace looptune
