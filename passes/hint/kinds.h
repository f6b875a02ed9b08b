// The table of hint kinds. The spellings, the metadata, the safety classes and the search all read it, and
// the lock and the reports go through the spellings. docs/internals/architecture.md says how to add a row.
#pragma once

#include "passes/hint/loop_facts.h"

#include <array>
#include <span>

namespace looptune {

using SettingsList = std::vector<Settings>;

struct HintKind {
  /// Where its property goes in the tree that clang would emit.
  enum class Placement : std::uint8_t {
    /// toHint has code for it, since clang makes it depend on other kinds.
    Special,
    /// A switch beside the vector width. When it is on, it forces vectorisation.
    WithVectorizer,
    /// A switch for a transformation that runs before the vectoriser. Its follow-up holds the later ones.
    BeforeVectorizer,
    /// One of looptune's own, carried out by passes/transform/guard. No pragma can spell it.
    Guard,
    /// One of looptune's own, carried out in a guarded copy by passes/transform/schedule.
    Nest
  };

  /// What a count multiplies in the loop's body.
  enum class Multiplies : std::uint8_t { Copies, Lanes, Nothing };

  /// Its member of Settings, whose type gives the metadata's operand: none, a count, a boolean, a name, or
  /// for Unroll a word at the end of the key. As a number, the member is 0 if it is not set. Each of the
  /// ValueCases is a property and a clause of its own.
  using Member = std::variant<bool Settings::*, unsigned Settings::*, Settings::Switch Settings::*,
                              Settings::Unroll Settings::*, ValueCases Settings::*, std::string Settings::*>;
  Member member;
  std::string_view key;
  Placement placement = Placement::Special;
  /// The permission that it may need when it asks for a transformation.
  Safety safety = Safety::Exact;

  /// The clause of `#pragma clang loop`, and the words that it takes for the values from 1 on.
  std::string_view clause;
  std::array<std::string_view, 3> words;
  /// What its transformation does, in a report's words. `$0` is its count, and `$1` names the loop's
  /// iterations, as in "values of `j`". Empty for a guard whose condition says it all.
  std::string_view effect;
  /// The range of a count, which has no words.
  unsigned least = 1;
  unsigned most = 0;
  bool powersOfTwo = false;
  Multiplies multiplies = Multiplies::Copies;
  /// What follows `!dir$` for the values from 1 on. A count has one, with an N where the number goes.
  std::array<std::string_view, 3> directives;
  /// Clang moves it into the metadata of a jammed outer loop, so the two cannot be used together.
  bool leaksIntoJam = false;

  /// What it needs of a loop. Returns why the loop lacks that, or null.
  const char *(*needs)(const LoopFacts &loop) = nullptr;
  /// One step of the transformed loop may be this many times the trip count.
  double longestStep = 1;
  /// It has the last vector compute on lanes past the loop's end.
  bool masksLastVector = false;
  /// It cuts the loops inside its loop into shorter ones.
  bool cutsInnerLoops = false;
  /// It may mingle the iterations of sibling loops.
  bool joinsSiblings = false;
  /// The first version of the lock that can hold it, if that is not the one which all of its placement need.
  unsigned lockVersion = 0;
  /// Its candidates: the first ones to try, those next to a hint that did well, and those of --exhaustive.
  /// A guard has only the first, which are its alternatives, the most promising first. A nest hint has the
  /// first if it reorders loops, and the other steps are then tried on top of those.
  void (*opening)(const LoopFacts &loop, SettingsList &list) = nullptr;
  void (*around)(const LoopFacts &loop, const Settings &hint, SettingsList &list) = nullptr;
  void (*whole)(const LoopFacts &loop, SettingsList &list) = nullptr;

  [[nodiscard]] bool isCount() const { return most > 0; }
  [[nodiscard]] bool isGuard() const { return placement == Placement::Guard; }
  [[nodiscard]] bool isOfLlvm() const { return !isGuard() && placement != Placement::Nest; }
  [[nodiscard]] bool hasCases() const { return std::holds_alternative<ValueCases Settings::*>(member); }
  [[nodiscard]] bool isName() const { return std::holds_alternative<std::string Settings::*>(member); }
  void copy(const Settings &from, Settings &to) const;
  [[nodiscard]] unsigned valueIn(const Settings &settings) const;
  void set(Settings &settings, unsigned value) const;
  /// Whether the settings ask for its transformation, as opposed to forbidding it or saying nothing.
  [[nodiscard]] bool isAskedIn(const Settings &settings) const {
    return isCount() ? valueIn(settings) > 1 : valueIn(settings) == 1;
  }
};

/// In the order in which clauses are written.
std::span<const HintKind> hintKinds();

const HintKind &kindOf(HintKind::Member member);

/// Whether the settings ask for a kind that has this trait.
bool asksFor(bool HintKind::*trait, const Settings &settings);

} // namespace looptune
