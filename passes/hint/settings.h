#pragma once

#include "passes/hint/hint.h"

#include <compare>
#include <optional>

namespace looptune {

/// The part of the hint space that clang's pragmas can spell, with one member for each clause.
struct Settings {
  enum class Switch : std::uint8_t { Unset, On, Off };
  enum class Unroll : std::uint8_t { Unset, On, Off, Full };

  Switch vectorize = Switch::Unset;
  bool ivdep = false;
  unsigned width = 0;
  unsigned interleave = 0;
  Switch predicate = Switch::Unset;
  Switch distribute = Switch::Unset;
  Unroll unroll = Unroll::Unset;
  unsigned unrollCount = 0;
  unsigned jam = 0;

  auto operator<=>(const Settings &) const = default;
};

/// Each front end nests the same settings in its own way.
enum class Dialect : std::uint8_t { Clang, Fortran };

/// The tree that clang 22 emits for the matching pragma, less what every loop carries (places, progress); or
/// that flang 22 does for the directives. Those have no word for interleaving, predication or distribution.
Hint toHint(const Settings &settings, Dialect dialect = Dialect::Clang);

/// What a tree asks for at any depth. Unknown keys are passed over.
Settings readSettings(const Hint &hint);

/// The settings whose tree is exactly `hint`, if there are any.
std::optional<Settings> exactSettings(const Hint &hint, Dialect dialect = Dialect::Clang);

/// Whether LLVM takes the hint as leave to reorder floating point.
bool forcesVectorization(const Hint &hint);

/// In a hint this key has no operand; attaching gives it the loop's access group.
constexpr const char *ivdepKey = "llvm.loop.parallel_accesses";
bool isIvdepKey(std::string_view key);
/// Julia's own words, which stand in a loop's ID as bare strings.
constexpr const char *juliaSimdKey = "julia.simdloop";
constexpr const char *juliaIvdepKey = "julia.ivdep";
/// A follow-up holds the properties of the loop that a transformation leaves behind.
bool isFollowupKey(std::string_view key);
/// Clang leaves this fact off the loops directly inside one that is to be jammed.
bool isProgressKey(std::string_view key);
/// The compiler plugin tags a loop with this when it gives it a hint from a lock.
constexpr const char *lockedKey = "looptune.locked";
/// On a loop, or in the name of a function, whose hint takes effect only if the link loads the plugin.
constexpr const char *awaitsLinkerPlugin = "looptune.awaits_linker_plugin";
/// LLVM drops a loop ID that has nothing but places, so one with a key in its place gets this too.
constexpr const char *keyedKey = "looptune.keyed";
/// The Julia package numbers its loops with this.
constexpr const char *markKey = "looptune.mark";
/// Whether a property states a fact about the loop, and so stays when the loop's hint is replaced.
bool isLoopFactKey(std::string_view key);

} // namespace looptune
