#include "passes/hint/space.h"

#include "passes/hint/candidates.h"
#include "passes/hint/growth.h"

namespace looptune {

SettingsList Space::opening() const {
  SettingsList list;
  // The author's own pragma may be worse than none.
  if (loop.written != Settings{} && !loop.written.ivdep)
    list.emplace_back();
  for (const HintKind &kind : hintKinds())
    if (kind.opening && kind.isOfLlvm())
      kind.opening(loop, list);
  return finish(list);
}

SettingsList Space::around(const Settings &hint) const {
  if (hint == Settings{} && loop.width > 1 && loop.mayVectorize())
    return around({.width = loop.width, .interleave = loop.interleave});
  SettingsList list;
  for (const HintKind &kind : hintKinds())
    if (kind.around && kind.isOfLlvm())
      kind.around(loop, hint, list);
  return finish(list);
}

SettingsList Space::whole() const {
  SettingsList list;
  for (const HintKind &kind : hintKinds())
    if (kind.whole)
      kind.whole(loop, list);
  return finish(list, false);
}

SettingsList Space::quickEstimate(bool ivdep) const {
  return finish(forcedVectorizations(loop, ivdep));
}

SettingsList Space::jams() const {
  return finish({{.jam = 8}, {.jam = 4}, {.jam = 2}});
}

SettingsList Space::reorderings() const {
  SettingsList list;
  for (const HintKind &kind : hintKinds())
    if (kind.opening && kind.placement == HintKind::Placement::Nest)
      kind.opening(loop, list);
  return list;
}

SettingsList Space::guards() const {
  Settings all;
  std::vector<std::pair<const HintKind *, SettingsList>> offers;
  for (const HintKind &kind : hintKinds())
    if (kind.isGuard() && kind.opening) {
      SettingsList &alternatives = offers.emplace_back(&kind, SettingsList()).second;
      kind.opening(loop, alternatives);
      alternatives.emplace_back();
      kind.copy(alternatives.front(), all);
    }
  SettingsList list{all};
  for (const auto &[kind, alternatives] : offers)
    for (const Settings &alternative : std::span(alternatives).subspan(1))
      kind->copy(alternative, list.emplace_back(all));
  std::erase(list, Settings());
  // Every loop runs at least once, so this makes a copy with no test.
  if (list.empty() && loop.needsCopy)
    list.push_back({.minTrips = 1});
  return list;
}

SettingsList Space::guesses() const {
  const Settings rolled{.unroll = Settings::Unroll::Off};
  // An outer loop may be vectorised too, once the loops inside it are unrolled.
  if (loop.width > 1)
    return {rolled, {.vectorize = Settings::Switch::Off, .interleave = 1}};
  if (!loop.innermost && !loop.fullyUnrolled)
    return {};
  if (loop.fullyUnrolled)
    return {rolled, {.unrollCount = 2}};
  return {loop.unroll > 1 ? rolled : Settings{.unrollCount = 4}, {.unrollCount = loop.unroll == 2 ? 8U : 2U}};
}

SettingsList Space::finish(const SettingsList &list, bool prune) const {
  // Of hints that give the same code only the first is timed, and that should be one that assumes nothing.
  SettingsList ordered;
  std::ranges::remove_copy_if(list, std::back_inserter(ordered), &Settings::ivdep);
  std::ranges::copy_if(list, std::back_inserter(ordered), &Settings::ivdep);
  SettingsList kept;
  for (Settings hint : ordered) {
    // The author's own ivdep stays, whatever else the hint says.
    if (loop.written.ivdep && loop.innermost) {
      hint.ivdep = true;
      hint.width = hint.vectorize == Settings::Switch::Off ? 1 : hint.width;
      hint.vectorize = Settings::Switch::Unset;
    }
    if (const char *reason = prune ? whyNotTimed(loop, hint) : nullptr)
      onPassedOver(hint, reason);
    else if (std::ranges::count(kept, hint) == 0 && excessIn(toHint(hint)).empty())
      kept.push_back(hint);
  }
  return kept;
}

} // namespace looptune
