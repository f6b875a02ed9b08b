// The metadata keys of LLVM 22, and the order and nesting in which clang emits them.
#include "passes/hint/settings.h"

#include <algorithm>
#include <limits>

namespace looptune {
namespace {

using Switch = Settings::Switch;
using Unroll = Settings::Unroll;

constexpr std::string_view prefix = "llvm.loop.";

template <typename... Operands>
HintNode property(std::string_view name, Operands... operands) {
  return {Hint{{std::string(prefix).append(name)}, HintNode{operands}...}};
}

HintNode counted(std::string_view name, unsigned count) {
  return property(name, std::int64_t{count});
}

Hint operator+(Hint head, const Hint &tail) {
  head.insert(head.end(), tail.begin(), tail.end());
  return head;
}

/// The follow-up `name` with `carried` and `later`, or nothing when no later transformation is asked for.
Hint followup(std::string_view name, const Hint &carried, const Hint &later) {
  if (later.empty())
    return {};
  return {{Hint{{std::string(prefix).append(name)}} + carried + later}};
}

// Each stage returns its own transformation with the later ones nested in it, in the order LLVM runs them.

Hint unrollStage(const Settings &s) {
  Hint out;
  if (s.unroll == Unroll::Off)
    return out;
  if (s.unrollCount > 0)
    out.push_back(counted("unroll.count", s.unrollCount));
  if (s.unroll == Unroll::On)
    out.push_back(property("unroll.enable"));
  return out;
}

Hint jamStage(const Settings &s, const Hint &carried) {
  if (s.jam == 0)
    return unrollStage(s);
  return Hint{counted("unroll_and_jam.count", s.jam)} +
         followup("unroll_and_jam.followup_outer", carried + Hint{property("unroll_and_jam.disable")},
                  unrollStage(s));
}

Hint vectorizeStage(const Settings &s, const Hint &carried) {
  Hint out;
  if (s.predicate != Switch::Unset)
    out.push_back(property("vectorize.predicate.enable", s.predicate == Switch::On));
  const unsigned width = s.vectorize == Switch::Off ? 1 : s.width;
  if (width > 0)
    out.push_back(counted("vectorize.width", width));
  if (s.width > 0)
    out.push_back(property("vectorize.scalable.enable", false));
  if (s.interleave > 0)
    out.push_back(counted("interleave.count", s.interleave));
  const bool enable =
      s.vectorize == Switch::On || s.ivdep || width > 1 || (s.predicate == Switch::On && width != 1);
  if (enable)
    out.push_back(property("vectorize.enable", true));
  if (out.empty())
    return jamStage(s, carried);

  const Hint done{property("isvectorized")};
  const Hint later = jamStage(s, carried + done);
  if (enable)
    return out + followup("vectorize.followup_all", carried + done, later);
  return later.empty() ? out : out + done + later;
}

/// flang nests nothing, so an unroll count stays on the loop through vectorisation.
Hint flangHint(const Settings &s) {
  Hint out = s.ivdep ? Hint{property("parallel_accesses")} : Hint{};
  if (s.vectorize == Switch::Off || s.width == 1)
    out.push_back(property("vectorize.enable", false));
  else if (s.vectorize == Switch::On || s.ivdep || s.width > 1)
    out.push_back(property("vectorize.enable", true));
  if (s.width > 1 && s.vectorize != Switch::Off)
    out.push_back(counted("vectorize.width", s.width));
  if (s.unroll == Unroll::Off || s.unrollCount == 1)
    out.push_back(property("unroll.disable"));
  else if (s.unroll == Unroll::Full || s.unrollCount > 1)
    out = out + Hint{property("unroll.enable"), s.unroll == Unroll::Full
                                                    ? property("unroll.full")
                                                    : counted("unroll.count", s.unrollCount)};
  if (s.jam > 1)
    out = out + Hint{property("unroll_and_jam.enable"), counted("unroll_and_jam.count", s.jam)};
  return out;
}

void read(const HintNode &node, Settings &s) {
  std::string_view key = node.key();
  const auto *tuple = node.as<Hint>();
  if (!tuple || !key.starts_with(prefix))
    return;
  if (isFollowupKey(key)) {
    for (const HintNode &inner : *tuple)
      read(inner, s);
    return;
  }
  s.ivdep |= isIvdepKey(key);
  key.remove_prefix(prefix.size());

  // LLVM reads booleans and integers alike, and a missing operand as true.
  std::int64_t operand = 1;
  if (const auto *number = tuple->back().as<std::int64_t>())
    operand = *number;
  else if (const auto *flag = tuple->back().as<bool>())
    operand = *flag ? 1 : 0;
  const auto count =
      static_cast<unsigned>(std::clamp<std::int64_t>(operand, 0, std::numeric_limits<int>::max()));
  const Switch state = operand != 0 ? Switch::On : Switch::Off;

  if (key == "vectorize.enable")
    s.vectorize = state;
  else if (key == "vectorize.width")
    s.width = count;
  else if (key == "interleave.count")
    s.interleave = count;
  else if (key == "vectorize.predicate.enable")
    s.predicate = state;
  else if (key == "distribute.enable")
    s.distribute = state;
  else if (key == "unroll.count")
    s.unrollCount = count;
  else if (key == "unroll.enable")
    s.unroll = Unroll::On;
  else if (key == "unroll.disable")
    s.unroll = Unroll::Off;
  else if (key == "unroll.full")
    s.unroll = Unroll::Full;
  else if (key == "unroll_and_jam.count")
    s.jam = count;
}

} // namespace

Hint toHint(const Settings &settings, Dialect dialect) {
  if (dialect == Dialect::Fortran)
    return flangHint(settings);
  const Hint ivdep = settings.ivdep ? Hint{property("parallel_accesses")} : Hint{};
  if (settings.unroll == Unroll::Full)
    return ivdep + Hint{property("unroll.full")};
  Hint carried;
  if (settings.unroll == Unroll::Off)
    carried.push_back(property("unroll.disable"));
  if (settings.distribute == Switch::Off)
    carried.push_back(property("distribute.enable", false));
  const Hint later = vectorizeStage(settings, carried);
  if (settings.distribute != Switch::On)
    return ivdep + carried + later;
  return ivdep + carried + Hint{property("distribute.enable", true)} +
         followup("distribute.followup_all", carried, later);
}

Settings readSettings(const Hint &hint) {
  Settings settings;
  for (const HintNode &node : hint)
    read(node, settings);
  return settings;
}

std::optional<Settings> exactSettings(const Hint &hint, Dialect dialect) {
  Settings stated = readSettings(hint);
  if (dialect == Dialect::Fortran && stated.unroll == Unroll::On)
    stated.unroll = Unroll::Unset;
  Settings implied = stated;
  implied.vectorize = Switch::Unset;
  Settings disabled = stated;
  disabled.vectorize = Switch::Off;
  disabled.width = 0;
  for (const Settings &candidate : {implied, stated, disabled})
    if (toHint(candidate, dialect) == hint)
      return candidate;
  return std::nullopt;
}

bool forcesVectorization(const Hint &hint) {
  // One property at a time, so that a later one cannot hide an earlier one.
  return std::ranges::any_of(hint, [](const HintNode &node) {
    if (const auto *tuple = node.as<Hint>(); tuple && isFollowupKey(node.key()))
      return forcesVectorization(*tuple);
    const Settings settings = readSettings({node});
    return settings.vectorize == Switch::On || settings.width > 1;
  });
}

bool isIvdepKey(std::string_view key) {
  return key == ivdepKey;
}

bool isFollowupKey(std::string_view key) {
  return key.starts_with(prefix) && key.find(".followup_") != std::string_view::npos;
}

bool isProgressKey(std::string_view key) {
  return key == "llvm.loop.mustprogress";
}

bool isLoopFactKey(std::string_view key) {
  return isProgressKey(key) || key == "llvm.loop.align" || key == "llvm.loop.peeled.count" ||
         key == "llvm.loop.estimated_trip_count" || key == lockedKey || key == awaitsLinkerPlugin ||
         key == keyedKey || key == markKey || key == juliaSimdKey;
}

} // namespace looptune
