// Reads, writes and generates numbers of any width.
#pragma once

#include "daemon/worker/inputs/recipe.h"

namespace looptune {

/// Scatters the bits of `value`, as SplitMix64 does.
std::uint64_t scramble(std::uint64_t value);

void writeNumber(char *address, const Shape &number, long double value);
long double readNumber(const char *address, const Shape &number);

/// The value as a number of this type, if it can be one. Without a sign, a small negative integer wraps.
std::optional<long double> asValueOf(const Shape &number, long double value);

/// Values that take the place of some elements of arrays.
struct Palette {
  std::vector<long double> values;
  /// Whether it is for floating-point elements, or for integers.
  bool reals = true;
  /// The share of the elements that it replaces.
  unsigned oneIn = 1;
  /// If not empty, the one array that it is for.
  std::string array;
  std::uint64_t seed = 0;
};

/// Replaces some of the elements that writeElements wrote, as far as their type and a user's range allow.
void paintElements(char *address, std::uint64_t count, const Recipe::Plan &plan, std::uint64_t stream,
                   const Palette &palette);

/// Writes `count` elements. Each depends only on `stream` plus its own offset, so any part can be made first.
/// With `extremes`, some are NaN, infinite, zero of either sign, or at the limits of their type.
void writeElements(char *address, std::uint64_t count, const Recipe::Plan &plan, std::uint64_t stream,
                   bool extremes);

} // namespace looptune
