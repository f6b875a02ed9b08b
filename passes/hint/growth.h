// Limits on how much code hints may ask for. LLVM's time grows with the square of a loop's size, and it sets
// no limit of its own where a hint forces it. docs/lock.md states them.
#pragma once

#include "passes/hint/hint.h"

namespace looptune {

/// A small nest compiles in about a second at this many, and in 40 s at four times as many.
constexpr std::uint64_t mostBodyCopies = 256;
/// The widest vector, in half of those copies.
constexpr std::uint64_t mostIterationsAtOnce = 8192;
/// Each case is a copy of the whole nest. The search makes at most three.
constexpr std::uint64_t mostValueCases = 8;

/// What hints multiply the body of a loop by.
struct Growth {
  /// The product of the counts.
  std::uint64_t copies = 1;
  /// The product of the counts and the widths.
  std::uint64_t iterations = 1;

  static Growth of(const Hint &hint);
  /// With the growth of a loop around it, or of a later transformation.
  [[nodiscard]] Growth times(const Growth &other) const;
  /// Names the limit that it exceeds; empty if there is none.
  [[nodiscard]] std::string excess() const;
};

/// Names the limit that the hint exceeds by itself; empty if there is none.
std::string excessIn(const Hint &hint);
/// Throws HintError with that text.
void requireWithinLimits(const Hint &hint);

} // namespace looptune
