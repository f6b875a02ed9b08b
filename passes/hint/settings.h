#pragma once

#include "passes/hint/hint.h"

#include <array>
#include <compare>
#include <map>
#include <optional>

namespace looptune {

/// Names an integer that a nest does not change: by what the nest does with it, and by its rank among those
/// of that role. A build has no debug information, so the source's name cannot serve.
struct Invariant {
  enum class Role : std::uint8_t { Divisor, Count, Stride, Flag };
  static constexpr std::array<std::string_view, 4> roleNames{"divisor", "count", "stride", "flag"};
  Role role = Role::Divisor;
  unsigned rank = 0;
  auto operator<=>(const Invariant &) const = default;
};

/// The values that are constants in one copy of a nest.
using ValueCase = std::map<Invariant, std::int64_t>;
using ValueCases = std::vector<ValueCase>;

/// The part of the hint space that has clauses, with one member for each kind in kinds.h.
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
  // The nest hints. They are carried out in a guarded copy, which is made even if no guard is set.
  unsigned outerWidth = 0;
  unsigned outerJam = 0;
  bool split = false;
  unsigned searchWidth = 0;
  bool interchange = false;
  unsigned tile = 0;
  bool polly = false;
  unsigned fuse = 0;
  bool interior = false;
  bool chosenLoads = false;
  bool reordersBody = false;
  unsigned skew = 0;
  unsigned timeTile = 0;
  unsigned prefetch = 0;
  bool packs = false;

  // The guards. With any of them, the members above hold only in the guarded copy.
  bool noOverlap = false;
  bool vectorSqrt = false;
  bool knownLibm = false;
  bool extremesAsBits = false;
  bool checksPass = false;
  bool inlines = false;
  /// The linkage name of the function to which the nest's calls through a pointer go.
  std::string callee;
  ValueCases values;
  unsigned minTrips = 0;
  unsigned maxTrips = 0;
  unsigned cpuLevel = 0;
  /// As modelNumber.
  unsigned cpuModel = 0;
  /// The copy holds this many loops: this one, and those that follow it.
  unsigned siblings = 0;
  /// The hint is for the copy that the guard of an enclosing loop makes.
  bool enclosed = false;

  auto operator<=>(const Settings &) const = default;
};

/// Each front end nests the same settings in its own way.
enum class Dialect : std::uint8_t { Clang, Fortran };

/// The tree that clang 22 emits for the matching pragma, or flang 22 for the directives, without what every
/// loop carries (locations, mustprogress). flang cannot express interleaving, predication or distribution.
Hint toHint(const Settings &settings, Dialect dialect = Dialect::Clang);

/// The settings that a tree asks for at any depth. Unknown keys are ignored.
Settings readSettings(const Hint &hint);

/// The settings whose tree is exactly `hint`, if there are any.
std::optional<Settings> exactSettings(const Hint &hint, Dialect dialect = Dialect::Clang);

/// The guards of `guards`, with LLVM's own hints as `rest` has them.
Settings withGuardsOf(const Settings &guards, Settings rest);
inline Settings guardsOf(const Settings &settings) {
  return withGuardsOf(settings, {});
}
inline Settings withoutGuards(const Settings &settings) {
  return withGuardsOf({}, settings);
}

bool hasNestKinds(const Settings &settings);

/// Holds LLVM's hints for the guarded copy. LLVM does not know the key, so they do nothing until then.
constexpr const char *inCopyKey = "looptune.guard.followup";
inline bool isGuardKey(std::string_view key) {
  return key.starts_with("looptune.guard.");
}
inline bool isNestKey(std::string_view key) {
  return key.starts_with("looptune.nest.");
}
bool hasGuards(const Hint &hint);
/// The properties that LLVM acts on at once, and those that the guarded copy gets in their place.
Hint outsideGuards(Hint hint);
Hint insideGuards(const Hint &hint);
/// The hint with these guards in place of its own, and what it asks of LLVM moved into their copy.
Hint behindGuards(const Settings &guards, const Hint &hint, Dialect dialect = Dialect::Clang);

/// Whether clang would refuse the settings' clauses together.
bool contradicts(const Settings &settings);

/// A hint's safety class. Reassoc may reorder floating point; Ivdep asserts independent iterations.
enum class Safety : std::uint8_t { Exact, Reassoc, Ivdep };

/// Whether the hint has a kind of this class at any depth. The loop then decides whether it is needed.
bool mayNeed(const Hint &hint, Safety safety);

/// In a hint this key has no operand; attaching gives it the loop's access group.
constexpr const char *ivdepKey = "llvm.loop.parallel_accesses";
inline bool isIvdepKey(std::string_view key) {
  return key == ivdepKey;
}
/// Julia's own properties, which appear in a loop ID as bare strings.
constexpr const char *juliaSimdKey = "julia.simdloop";
constexpr const char *juliaIvdepKey = "julia.ivdep";
/// A follow-up holds the properties of the loop that a transformation leaves behind.
bool isFollowupKey(std::string_view key);
/// The compiler plugin tags a loop with this when it gives it a hint from a lock.
constexpr const char *lockedKey = "looptune.locked";
/// Holds a hint that is only for one model of CPU or one shape of call. A loop may have several.
constexpr const char *caseKey = "looptune.case";
/// Marks a loop, or a function's name, whose hint takes effect only if the linker loads the plugin.
constexpr const char *awaitsLinkerPlugin = "looptune.awaits_linker_plugin";
/// LLVM drops a loop ID that holds only locations, so one whose location encodes a key also gets this.
constexpr const char *keyedKey = "looptune.keyed";
/// The Julia package numbers its loops with this.
constexpr const char *markKey = "looptune.mark";
/// Marks each loop of a guarded copy.
constexpr const char *copiedKey = "looptune.copied";
/// Names the tree of alias tags of the Fortran procedure that a loop was written in.
constexpr const char *ownTagsKey = "looptune.own_tags";
/// Whether a property states a fact about the loop, and so stays when the loop's hint is replaced.
bool isLoopFactKey(std::string_view key);

} // namespace looptune
