#pragma once

#include "passes/hint/kinds.h"

#include <functional>

namespace looptune {

/// The search space of one loop: the candidates of all hint kinds, less those that cannot gain.
struct Space {
  LoopFacts loop;
  std::function<void(const Settings &hint, const char *reason)> onPassedOver = [](const Settings &,
                                                                                  const char *) {};

  /// A spread over the space, the most promising first.
  [[nodiscard]] SettingsList opening() const;
  /// One step in each direction from a hint that did well. The empty hint stands for LLVM's own choice.
  [[nodiscard]] SettingsList around(const Settings &hint) const;
  [[nodiscard]] SettingsList whole() const;
  /// A few forced vectorisations, enough to estimate what a permission or `restrict` would be worth.
  [[nodiscard]] SettingsList quickEstimate(bool ivdep) const;
  /// Unroll-and-jam counts for an outer loop.
  [[nodiscard]] SettingsList jams() const;
  /// The nest hints that change the order of loops, one at a time.
  [[nodiscard]] SettingsList reorderings() const;
  /// Every guard that the loop offers, then that set with one guard changed or left out.
  [[nodiscard]] SettingsList guards() const;
  /// The two hints that most often beat LLVM's choice, when only that choice is known. Both are exact.
  [[nodiscard]] SettingsList guesses() const;

private:
  [[nodiscard]] SettingsList finish(const SettingsList &list, bool prune = true) const;
};

} // namespace looptune
