// Settings to and from a tree, in the order and nesting in which clang and flang emit loop metadata.
#include "passes/hint/kinds.h"
#include "support/llvm_release.h"

#include <limits>

namespace looptune {
namespace {

using Placement = HintKind::Placement;
using Switch = Settings::Switch;
using Unroll = Settings::Unroll;

template <typename... Operands>
Hint property(std::string_view key, Operands... operands) {
  return {{Hint{{std::string(key)}, HintNode{operands}...}}};
}

/// A case lists the role, the rank and the value of each of its invariants.
Hint propertiesOf(std::string_view key, const ValueCases &cases) {
  Hint properties;
  for (const ValueCase &each : cases) {
    Hint tuple{{std::string(key)}};
    for (const auto &[invariant, value] : each)
      tuple.insert(tuple.end(), {{std::string(Invariant::roleNames.at(static_cast<int>(invariant.role)))},
                                 {std::int64_t{invariant.rank}},
                                 {value}});
    properties.push_back({tuple});
  }
  return properties;
}

ValueCase readCase(const Hint &tuple) {
  ValueCase values;
  for (std::size_t at = 1; at + 2 < tuple.size(); at += 3) {
    const auto role = std::ranges::find(Invariant::roleNames, tuple[at].key()) - Invariant::roleNames.begin();
    const auto *rank = tuple[at + 1].as<std::int64_t>();
    const auto *value = tuple[at + 2].as<std::int64_t>();
    if (role < std::ssize(Invariant::roleNames) && rank && value)
      values[{static_cast<Invariant::Role>(role), static_cast<unsigned>(*rank)}] = *value;
  }
  return values;
}

/// The kind's property as `settings` have it. Empty if they do not set it.
Hint propertyOf(const HintKind &kind, const Settings &settings) {
  const unsigned value = kind.valueIn(settings);
  if (value == 0)
    return {};
  if (kind.hasCases())
    return propertiesOf(kind.key, settings.values);
  if (kind.isName())
    return property(kind.key, settings.callee);
  if (kind.isCount())
    return property(kind.key, std::int64_t{value});
  if (std::holds_alternative<Switch Settings::*>(kind.member))
    return property(kind.key, kind.isAskedIn(settings));
  return property(std::string(kind.key).append(kind.key.ends_with('.') ? kind.words.at(value - 1) : ""));
}

/// The properties of all kinds that `settings` set, side by side.
Hint flat(const Settings &settings) {
  Hint hint;
  for (const HintKind &kind : hintKinds())
    std::ranges::copy(propertyOf(kind, settings), std::back_inserter(hint));
  return hint;
}

Hint nestProperties(const Settings &settings) {
  Settings own;
  for (const HintKind &kind : hintKinds())
    if (kind.placement == Placement::Nest)
      kind.copy(settings, own);
  return flat(own);
}

Hint operator+(Hint head, const Hint &tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

/// A follow-up with `carried` and `later`, or nothing when no later transformation is asked for.
Hint followup(std::string_view key, const Hint &carried, const Hint &later) {
  return later.empty() ? Hint() : Hint{{Hint{{std::string(key)}} + carried + later}};
}

// Each stage returns its own transformation with the later ones nested in it, in the order LLVM runs them.

Hint jamStage(const Settings &s, const Hint &carried) {
  Hint unrolling;
  if (s.unroll != Unroll::Off)
    unrolling = flat({.unrollCount = s.unrollCount}) + flat({.unroll = s.unroll});
  if (s.jam == 0)
    return unrolling;
  return flat({.jam = s.jam}) +
         followup(release::key::afterJamming, carried + property(release::key::jamDisable), unrolling);
}

Hint vectorizeStage(const Settings &s, const Hint &carried) {
  const unsigned width = s.vectorize == Switch::Off ? 1 : s.width;
  bool enable = s.vectorize == Switch::On || s.ivdep || width > 1;
  Hint out;
  for (const HintKind &kind : hintKinds())
    if (kind.placement == Placement::WithVectorizer) {
      out = out + propertyOf(kind, s);
      enable |= kind.isAskedIn(s) && width != 1;
    }
  out = out + flat({.width = width}) + (s.width > 0 ? property(release::key::scalable, false) : Hint()) +
        flat({.interleave = s.interleave}) + flat({.vectorize = enable ? Switch::On : Switch::Unset});
  if (out.empty())
    return jamStage(s, carried);
  const Hint done = property(release::key::vectorized);
  const Hint later = jamStage(s, carried + done);
  if (enable)
    return out + followup(release::key::afterVectorizing, carried + done, later);
  return later.empty() ? out : out + done + later;
}

Hint clangHint(const Settings &s) {
  if (s.unroll == Unroll::Full)
    return flat({.unroll = Unroll::Full});
  // What forbids a transformation is repeated in each follow-up.
  Hint carried = s.unroll == Unroll::Off ? flat({.unroll = Unroll::Off}) : Hint();
  for (const HintKind &kind : hintKinds())
    if (kind.placement == Placement::BeforeVectorizer && !kind.isAskedIn(s))
      carried = carried + propertyOf(kind, s);
  Hint later = vectorizeStage(s, carried);
  for (const HintKind &kind : hintKinds())
    if (kind.placement == Placement::BeforeVectorizer && kind.isAskedIn(s))
      later = propertyOf(kind, s) + followup(std::string(kind.key.substr(0, kind.key.rfind('.'))) +
                                                 release::key::followupInfix + "all",
                                             carried, later);
  return carried + later;
}

/// flang nests nothing, so an unroll count stays on the loop through vectorisation.
Hint flangHint(const Settings &s) {
  Hint out;
  if (s.vectorize == Switch::Off || s.width == 1)
    out = flat({.vectorize = Switch::Off});
  else if (s.vectorize == Switch::On || s.ivdep || s.width > 1)
    out = flat({.vectorize = Switch::On, .width = s.width});
  if (s.unroll == Unroll::Off || s.unrollCount == 1)
    out = out + flat({.unroll = Unroll::Off});
  else if (s.unroll == Unroll::Full)
    out = out + flat({.unroll = Unroll::On}) + flat({.unroll = Unroll::Full});
  else if (s.unrollCount > 1)
    out = out + flat({.unroll = Unroll::On, .unrollCount = s.unrollCount});
  return s.jam > 1 ? out + property(release::key::jamEnable) + flat({.jam = s.jam}) : out;
}

void read(const HintNode &node, Settings &settings) {
  const std::string_view key = node.key();
  const auto *tuple = node.as<Hint>();
  if (!tuple || key.empty())
    return;
  if (isFollowupKey(key) || key == inCopyKey)
    for (const HintNode &inner : *tuple)
      read(inner, settings);
  // LLVM reads booleans and integers alike, and a missing operand as true.
  std::int64_t operand = 1;
  if (const auto *number = tuple->back().as<std::int64_t>())
    operand = *number;
  else if (const auto *flag = tuple->back().as<bool>())
    operand = *flag ? 1 : 0;
  for (const HintKind &kind : hintKinds()) {
    if (kind.key.ends_with('.') && key.starts_with(kind.key)) {
      if (const auto word = std::ranges::find(kind.words, key.substr(kind.key.size()));
          word != kind.words.end())
        kind.set(settings, word - kind.words.begin() + 1);
    } else if (key == kind.key && kind.hasCases()) {
      if (ValueCase values = readCase(*tuple); !values.empty())
        settings.values.push_back(std::move(values));
    } else if (key == kind.key && kind.isName()) {
      settings.callee = tuple->size() > 1 ? tuple->back().key() : "";
    } else if (key == kind.key) {
      const bool isOff = operand == 0 && std::holds_alternative<Switch Settings::*>(kind.member);
      kind.set(settings, kind.isCount()
                             ? std::clamp<std::int64_t>(operand, 0, std::numeric_limits<int>::max())
                             : static_cast<unsigned>(isOff ? Switch::Off : Switch::On));
    }
  }
}

} // namespace

Hint toHint(const Settings &settings, Dialect dialect) {
  // No front end writes a guard, so there is only one dialect for it.
  if (const Settings guards = guardsOf(settings); guards != Settings{} || hasNestKinds(settings))
    return flat(guards) +
           followup(inCopyKey, {},
                    nestProperties(settings) + flat({.ivdep = settings.ivdep}) + clangHint(settings));
  return flat({.ivdep = settings.ivdep}) +
         (dialect == Dialect::Fortran ? flangHint(settings) : clangHint(settings));
}

Settings readSettings(const Hint &hint) {
  Settings settings;
  for (const HintNode &node : hint)
    read(node, settings);
  return settings;
}

std::optional<Settings> exactSettings(const Hint &hint, Dialect dialect) {
  Settings stated = readSettings(hint);
  dialect = hasGuards(hint) ? Dialect::Clang : dialect;
  if (dialect == Dialect::Fortran && stated.unroll == Unroll::On)
    stated.unroll = Unroll::Unset;
  Settings implied = stated;
  implied.vectorize = Switch::Unset;
  Settings disabled = stated;
  disabled.vectorize = Switch::Off;
  disabled.width = 0;
  for (const Settings &candidate : {implied, stated, disabled})
    if (toHint(candidate, dialect) == hint && (dialect == Dialect::Fortran || !contradicts(candidate)))
      return candidate;
  return std::nullopt;
}

Settings withGuardsOf(const Settings &guards, Settings rest) {
  for (const HintKind &kind : hintKinds())
    if (kind.isGuard())
      kind.copy(guards, rest);
  return rest;
}

bool hasNestKinds(const Settings &settings) {
  return !nestProperties(settings).empty();
}

bool hasGuards(const Hint &hint) {
  return std::ranges::any_of(hint, isGuardKey, &HintNode::key);
}

Hint outsideGuards(Hint hint) {
  std::erase_if(hint, [](const HintNode &node) { return isGuardKey(node.key()); });
  return hint;
}

Hint insideGuards(const Hint &hint) {
  const auto found = std::ranges::find(hint, inCopyKey, &HintNode::key);
  const Hint *tuple = found == hint.end() ? nullptr : found->as<Hint>();
  return tuple ? Hint(tuple->begin() + 1, tuple->end()) : Hint();
}

Hint behindGuards(const Settings &guards, const Hint &hint, Dialect dialect) {
  if (const std::optional<Settings> settings = exactSettings(hint, dialect))
    return toHint(withGuardsOf(guards, *settings));
  Hint inside = hasGuards(hint) ? insideGuards(hint) : hint;
  inside.insert(inside.begin(), {std::string(inCopyKey)});
  return toHint(guards) + Hint{{std::move(inside)}};
}

bool contradicts(const Settings &settings) {
  return (settings.vectorize == Switch::Off && (settings.width > 0 || settings.ivdep)) ||
         (settings.unroll != Unroll::Unset && settings.unrollCount > 0);
}

bool mayNeed(const Hint &hint, Safety safety) {
  // One property at a time, so that a later one cannot hide an earlier one.
  return std::ranges::any_of(hint, [&](const HintNode &node) {
    if (const auto *tuple = node.as<Hint>(); tuple && (isFollowupKey(node.key()) || node.key() == inCopyKey))
      return mayNeed(*tuple, safety);
    const Settings settings = readSettings({node});
    return std::ranges::any_of(
        hintKinds(), [&](const HintKind &kind) { return kind.safety == safety && kind.isAskedIn(settings); });
  });
}

bool isFollowupKey(std::string_view key) {
  return key.starts_with(release::key::prefix) &&
         key.find(release::key::followupInfix) != std::string_view::npos;
}

bool isLoopFactKey(std::string_view key) {
  return std::ranges::count(release::key::facts, key) > 0 || key == lockedKey || key == awaitsLinkerPlugin ||
         key == caseKey || key == keyedKey || key == markKey || key == juliaSimdKey || key == copiedKey ||
         key == ownTagsKey;
}

} // namespace looptune
