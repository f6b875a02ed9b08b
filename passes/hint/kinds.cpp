#include "passes/hint/kinds.h"

#include "passes/hint/candidates.h"
#include "support/target/target.h"

#include <cmath>

namespace looptune {
namespace {

using Placement = HintKind::Placement;
using Switch = Settings::Switch;

/// What a lock may hold. growth.h has the limits on what is applied.
constexpr unsigned largestCount = 1U << 16;

constexpr std::array kinds{
    HintKind{.member = &Settings::distribute,
             .key = "llvm.loop.distribute.enable",
             .placement = Placement::BeforeVectorizer,
             .clause = "distribute",
             .words = {"enable", "disable"},
             .effect = "split into several loops",
             // Splitting the stores may leave a part that LLVM can vectorise.
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.mayVectorize() && loop.blocked && loop.storedSlices > 1)
                     list.push_back({.distribute = Switch::On});
                 },
             .around =
                 [](const LoopFacts &loop, const Settings &hint, SettingsList &list) {
                   if (hint.distribute == Switch::On && hint.width <= 1 && loop.mayVectorize())
                     list.emplace_back(hint).width = loop.naturalWidth();
                 },
             .whole =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.innermost)
                     list.push_back({.distribute = Switch::On});
                   for (const unsigned width : vectorWidths(loop))
                     list.push_back({.width = width, .distribute = Switch::On});
                 }},
    HintKind{.member = &Settings::ivdep,
             .key = ivdepKey,
             .safety = Safety::Ivdep,
             .clause = "vectorize",
             .words = {"assume_safety"},
             .effect = "$1 taken to be independent",
             .directives = {"ivdep"},
             .opening = openIvdep,
             .whole = wholeIvdep},
    HintKind{.member = &Settings::vectorize,
             .key = "llvm.loop.vectorize.enable",
             .safety = Safety::Reassoc,
             .clause = "vectorize",
             .words = {"enable", "disable"},
             .effect = "$1 in vectors",
             .directives = {"vector always", "novector"}},
    HintKind{.member = &Settings::width,
             .key = "llvm.loop.vectorize.width",
             .safety = Safety::Reassoc,
             .clause = "vectorize_width",
             .effect = "$0 $1 at a time",
             .most = widestWidth,
             .powersOfTwo = true,
             .multiplies = HintKind::Multiplies::Lanes,
             .directives = {"vector vectorlength(N)"},
             .opening = openWidths,
             .around = aroundWidth,
             .whole = wholeWidths},
    HintKind{.member = &Settings::interleave,
             .key = "llvm.loop.interleave.count",
             .clause = "interleave_count",
             .effect = "$0 steps interleaved",
             .most = mostInterleave,
             .powersOfTwo = true,
             .opening = openInterleaveCounts},
    HintKind{.member = &Settings::predicate,
             .key = "llvm.loop.vectorize.predicate.enable",
             .placement = Placement::WithVectorizer,
             .clause = "vectorize_predicate",
             .words = {"enable", "disable"},
             .effect = "the last vector masked",
             .leaksIntoJam = true,
             .needs =
                 [](const LoopFacts &loop) {
                   return loop.maskable ? nullptr : "the CPU cannot mask its accesses";
                 },
             // The last step is masked, so it may reach past the loop's end.
             .longestStep = 2,
             .masksLastVector = true,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.mayVectorize() && !loop.blocked && loop.isShort() &&
                       std::fmod(loop.trips, loop.naturalWidth()) > 0)
                     list.push_back({.width = loop.naturalWidth(), .interleave = 1, .predicate = Switch::On});
                 },
             .around =
                 [](const LoopFacts &loop, const Settings &hint, SettingsList &list) {
                   constexpr double costlyRemainder = 1.0 / 16;
                   if (hint.width > 1 && hint.predicate != Switch::On &&
                       std::fmod(loop.trips, stepOf(hint)) > costlyRemainder * loop.trips)
                     list.emplace_back(hint).predicate = Switch::On;
                 },
             .whole =
                 [](const LoopFacts &loop, SettingsList &list) {
                   for (const unsigned width : vectorWidths(loop))
                     list.push_back({.width = width, .interleave = 1, .predicate = Switch::On});
                 }},
    HintKind{.member = &Settings::unroll,
             .key = "llvm.loop.unroll.",
             .clause = "unroll",
             .words = {"enable", "disable", "full"},
             .effect = "unrolled",
             .directives = {"", "nounroll", "unroll"},
             .opening = openFullUnroll},
    HintKind{.member = &Settings::unrollCount,
             .key = "llvm.loop.unroll.count",
             .clause = "unroll_count",
             .effect = "unrolled $0 times",
             .most = largestCount,
             .directives = {"unroll N"},
             .leaksIntoJam = true,
             .opening = openUnrollCounts,
             .around = aroundUnrollCount,
             .whole = wholeUnrollCounts},
    HintKind{.member = &Settings::jam,
             .key = "llvm.loop.unroll_and_jam.count",
             .clause = "unroll_and_jam",
             .effect = "$0 $1 together",
             .most = largestCount,
             .directives = {"unroll_and_jam N"},
             .around = aroundJam},
    HintKind{.member = &Settings::polly,
             .key = "looptune.nest.polly",
             .placement = Placement::Nest,
             .clause = "outer_schedule",
             .words = {"polly"},
             .effect = "its loops reordered by Polly",
             .joinsSiblings = true},
    HintKind{.member = &Settings::fuse,
             .key = "looptune.nest.fuse",
             .placement = Placement::Nest,
             .clause = "outer_fuse",
             .effect = "$0 loops fused into one",
             .least = 2,
             .most = mostSiblings,
             .multiplies = HintKind::Multiplies::Nothing,
             .joinsSiblings = true,
             .lockVersion = 4,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.siblings > 1)
                     list.push_back({.fuse = loop.siblings});
                 }},
    HintKind{.member = &Settings::interchange,
             .key = "looptune.nest.interchange",
             .placement = Placement::Nest,
             .clause = "outer_interchange",
             .words = {"enable"},
             .effect = "the loop over $1 moved inwards",
             .cutsInnerLoops = true,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.offers(&Settings::interchange))
                     list.push_back({.interchange = true});
                 }},
    HintKind{.member = &Settings::tile,
             .key = "looptune.nest.tile",
             .placement = Placement::Nest,
             .clause = "outer_tile",
             .effect = "in tiles of $0 $1",
             .least = 2,
             .most = largestTile,
             .multiplies = HintKind::Multiplies::Nothing,
             .cutsInnerLoops = true},
    HintKind{.member = &Settings::interior,
             .key = "looptune.nest.interior",
             .placement = Placement::Nest,
             .clause = "outer_interior",
             .words = {"enable"},
             .effect = "the $1 at the edges run apart",
             .cutsInnerLoops = true,
             .lockVersion = 4,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.offers(&Settings::interior))
                     list.push_back({.interior = true});
                 }},
    HintKind{.member = &Settings::chosenLoads,
             .key = "looptune.nest.choose_loads",
             .placement = Placement::Nest,
             .clause = "outer_choose_loads",
             .words = {"enable"},
             .effect = "both candidates loaded in place of a gather",
             .lockVersion = 4,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.offers(&Settings::chosenLoads))
                     list.push_back({.chosenLoads = true});
                 }},
    HintKind{.member = &Settings::reordersBody,
             .key = "looptune.nest.reorder",
             .placement = Placement::Nest,
             .clause = "outer_reorder",
             .words = {"enable"},
             .effect = "its statements reordered",
             .lockVersion = 4,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.offers(&Settings::reordersBody))
                     list.push_back({.reordersBody = true});
                 }},
    HintKind{.member = &Settings::skew,
             .key = "looptune.nest.skew",
             .placement = Placement::Nest,
             .clause = "outer_skew",
             .effect = "$0 $1 together, each a little behind the last",
             .least = 2,
             .most = mostOuterJam,
             .cutsInnerLoops = true,
             .lockVersion = 4},
    HintKind{.member = &Settings::timeTile,
             .key = "looptune.nest.time_tile",
             .placement = Placement::Nest,
             .clause = "outer_time_tile",
             .effect = "$0 time steps in one pass over the data",
             .least = 2,
             .most = mostTimeSteps,
             .powersOfTwo = true,
             .multiplies = HintKind::Multiplies::Nothing,
             .cutsInnerLoops = true,
             .lockVersion = 4},
    HintKind{.member = &Settings::prefetch,
             .key = "looptune.nest.prefetch",
             .placement = Placement::Nest,
             .clause = "outer_prefetch",
             .effect = "its data fetched ahead",
             .least = 2,
             .most = furthestPrefetch,
             .powersOfTwo = true,
             .multiplies = HintKind::Multiplies::Nothing,
             .lockVersion = 4},
    HintKind{.member = &Settings::packs,
             .key = "looptune.nest.pack",
             .placement = Placement::Nest,
             .clause = "outer_pack",
             .words = {"enable"},
             .effect = "the lanes that pass its test packed together",
             .lockVersion = 4},
    HintKind{.member = &Settings::outerWidth,
             .key = "looptune.nest.vectorize",
             .placement = Placement::Nest,
             .clause = "outer_vectorize",
             .effect = "$0 $1 at a time",
             .least = 2,
             .most = widestWidth,
             .powersOfTwo = true,
             .multiplies = HintKind::Multiplies::Lanes},
    HintKind{.member = &Settings::outerJam,
             .key = "looptune.nest.jam",
             .placement = Placement::Nest,
             .clause = "outer_jam",
             .effect = "$0 $1 together",
             .least = 2,
             .most = mostOuterJam},
    HintKind{.member = &Settings::split,
             .key = "looptune.nest.split",
             .placement = Placement::Nest,
             .clause = "outer_split",
             .words = {"enable"},
             .effect = "the triangle's common part run first"},
    HintKind{.member = &Settings::searchWidth,
             .key = "looptune.nest.search",
             .placement = Placement::Nest,
             .clause = "search_vectorize",
             .effect = "$0 $1 searched at a time",
             .least = 2,
             .most = widestSearch,
             .powersOfTwo = true,
             .multiplies = HintKind::Multiplies::Lanes},
    HintKind{.member = &Settings::noOverlap,
             .key = "looptune.guard.no_overlap",
             .placement = Placement::Guard,
             .clause = "guard",
             .words = {"no_overlap"},
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.mayOverlap)
                     list.push_back({.noOverlap = true});
                 }},
    HintKind{.member = &Settings::vectorSqrt,
             .key = "looptune.guard.errno",
             .placement = Placement::Guard,
             .clause = "guard",
             .words = {"errno"},
             .effect = "square roots without a call",
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.callsSqrt)
                     list.push_back({.vectorSqrt = true});
                 }},
    HintKind{.member = &Settings::knownLibm,
             .key = "looptune.guard.libm",
             .placement = Placement::Guard,
             .clause = "guard",
             .words = {"libm"},
             .effect = "libm's functions in vectors",
             .lockVersion = 4,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.callsLibm)
                     list.push_back({.knownLibm = true});
                 }},
    HintKind{.member = &Settings::extremesAsBits,
             .key = "looptune.guard.extremes",
             .placement = Placement::Guard,
             .clause = "guard",
             .words = {"extremes"},
             .effect = "its maximum or minimum found in any order",
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.hasExtremes)
                     list.push_back({.extremesAsBits = true});
                 }},
    HintKind{.member = &Settings::checksPass,
             .key = "looptune.guard.checks",
             .placement = Placement::Guard,
             .clause = "guard",
             .words = {"checks"},
             .effect = "without its checks of indices",
             .lockVersion = 4,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.hasChecks)
                     list.push_back({.checksPass = true});
                 }},
    HintKind{.member = &Settings::inlines,
             .key = "looptune.guard.inline",
             .placement = Placement::Guard,
             .clause = "guard",
             .words = {"inline"},
             .effect = "its calls inlined",
             .lockVersion = 4,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (loop.callsKnownFunction)
                     list.push_back({.inlines = true});
                 }},
    HintKind{.member = &Settings::callee,
             .key = "looptune.guard.callee",
             .placement = Placement::Guard,
             .clause = "guard_callee",
             .effect = "its call through a pointer inlined",
             .lockVersion = 3,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   if (!loop.callee.empty())
                     list.push_back({.callee = loop.callee});
                 }},
    HintKind{.member = &Settings::values,
             .key = "looptune.guard.value",
             .placement = Placement::Guard,
             .clause = "guard_value",
             .opening = openValues},
    // These two have no candidates, since they come from timing a winner at other sizes.
    HintKind{.member = &Settings::minTrips,
             .key = "looptune.guard.min_trips",
             .placement = Placement::Guard,
             .clause = "guard_min_trips",
             .most = INT32_MAX},
    HintKind{.member = &Settings::maxTrips,
             .key = "looptune.guard.max_trips",
             .placement = Placement::Guard,
             .clause = "guard_max_trips",
             .most = INT32_MAX},
    HintKind{.member = &Settings::cpuLevel,
             .key = "looptune.guard.cpu",
             .placement = Placement::Guard,
             .clause = "guard_cpu",
             .least = hostTarget.levels.front().number,
             .most = hostTarget.levels.back().number,
             .opening =
                 [](const LoopFacts &loop, SettingsList &list) {
                   for (const unsigned level : loop.cpuLevels)
                     list.push_back({.cpuLevel = level});
                 }},
    // It has no candidates, since it comes from a lock with the winners of several CPUs.
    HintKind{.member = &Settings::cpuModel,
             .key = "looptune.guard.cpu_model",
             .placement = Placement::Guard,
             .clause = "guard_cpu_model",
             .most = INT32_MAX},
    // It has no candidates, since it only makes room for a step that joins siblings.
    HintKind{.member = &Settings::siblings,
             .key = "looptune.guard.siblings",
             .placement = Placement::Guard,
             .clause = "guard_siblings",
             .least = 2,
             .most = mostSiblings,
             .lockVersion = 4},
    HintKind{.member = &Settings::enclosed,
             .key = "looptune.guard.enclosed",
             .placement = Placement::Guard,
             .clause = "guard",
             .words = {"enclosed"}},
};

} // namespace

unsigned HintKind::valueIn(const Settings &settings) const {
  return std::visit(
      [&]<typename T>(T Settings::*field) -> unsigned {
        if constexpr (std::is_class_v<T>)
          return (settings.*field).size();
        else
          return static_cast<unsigned>(settings.*field);
      },
      member);
}

void HintKind::set(Settings &settings, unsigned value) const {
  std::visit(
      [&]<typename T>(T Settings::*field) {
        if constexpr (!std::is_class_v<T>)
          settings.*field = static_cast<T>(value);
      },
      member);
}

void HintKind::copy(const Settings &from, Settings &to) const {
  std::visit([&](auto field) { to.*field = from.*field; }, member);
}

std::span<const HintKind> hintKinds() {
  return kinds;
}

const HintKind &kindOf(HintKind::Member member) {
  return *std::ranges::find(kinds, member, &HintKind::member);
}

bool asksFor(bool HintKind::*trait, const Settings &settings) {
  return std::ranges::any_of(kinds,
                             [&](const HintKind &kind) { return kind.*trait && kind.isAskedIn(settings); });
}

} // namespace looptune
