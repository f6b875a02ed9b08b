#include "daemon/session/variants.h"

#include "proto/hint_codec.h"

namespace looptune {

Hint hintOn(const v1::Variant &variant, unsigned loop) {
  const auto found = std::ranges::find(variant.hints(), loop, &v1::LoopHint::loop);
  return found == variant.hints().end() ? Hint() : decode(found->hint());
}

v1::Variant with(const v1::Variant &base, unsigned loop, const std::optional<Hint> &hint) {
  v1::Variant variant = base;
  variant.clear_hints();
  std::map<unsigned, v1::Hint> hints;
  for (const v1::LoopHint &each : base.hints())
    hints[each.loop()] = each.hint();
  hints.erase(loop);
  if (hint)
    hints[loop] = encode(*hint);
  for (const auto &[id, encoded] : hints)
    addHint(variant, id, encoded);
  return variant;
}

std::optional<Settings> settingsOn(const v1::Variant &variant, unsigned loop, Dialect dialect) {
  return std::ranges::count(variant.hints(), loop, &v1::LoopHint::loop) > 0
             ? exactSettings(hintOn(variant, loop), dialect)
             : std::nullopt;
}

Settings guardsOn(const v1::Variant &variant, unsigned loop) {
  return guardsOf(readSettings(hintOn(variant, loop)));
}

bool isGuarded(const v1::Variant &variant) {
  return std::ranges::any_of(variant.hints(),
                             [](const v1::LoopHint &each) { return hasGuards(decode(each.hint())); });
}

std::set<unsigned> regionOf(const TuningContext &context, const v1::Variant &variant, unsigned loop) {
  std::set<unsigned> region = nestOf(context, loop);
  for (unsigned count = 1; const unsigned next : context.study.loops(static_cast<int>(loop)).followers())
    if (count++ < guardsOn(variant, loop).siblings)
      region.merge(nestOf(context, next));
  return region;
}

v1::Variant without(v1::Variant base, const std::set<unsigned> &loops) {
  for (const unsigned each : loops)
    base = with(base, each, std::nullopt);
  return base;
}

v1::Variant withoutNest(const TuningContext &context, const v1::Variant &base, unsigned loop) {
  return without(base, nestOf(context, loop));
}

std::optional<unsigned> guardAround(const TuningContext &context, const v1::Variant &variant, unsigned loop) {
  for (const v1::LoopHint &each : variant.hints())
    if (const Settings guards = guardsOn(variant, each.loop());
        each.loop() != loop && guards != Settings{} && !guards.enclosed &&
        regionOf(context, variant, each.loop()).contains(loop))
      return each.loop();
  return std::nullopt;
}

v1::Variant withInCopy(const TuningContext &context, const v1::Variant &base, unsigned loop, Settings hint) {
  hint = withGuardsOf(guardsOn(base, loop), hint);
  hint.enclosed = guardAround(context, base, loop).has_value();
  // Fortran has no directive for interleaving, and unrolling the vector loop comes closest.
  if (context.goals.dialect == Dialect::Fortran && guardsOf(hint) == Settings{} && hint.width > 1 &&
      hint.interleave > 2 && hint.unroll == Settings::Unroll::Unset && hint.unrollCount == 0)
    hint.unrollCount = hint.interleave / 2;
  return with(base, loop, toHint(hint, context.goals.dialect));
}

TripLimits limitsAround(double anchor, std::vector<TripPoint> points) {
  const auto count = [](double trips) {
    return static_cast<unsigned>(std::clamp(trips, 1.0, double{INT32_MAX}));
  };
  points.push_back({anchor});
  std::ranges::sort(points, {}, &TripPoint::trips);
  TripLimits limits;
  for (auto point = points.begin(); point != points.end(); ++point)
    if (point->loses && point->trips < anchor)
      limits.least = count(std::max(point->trips + 1, (point + 1)->trips / limitMargin));
    else if (point->loses && point->trips > anchor && limits.most == 0)
      limits.most = count(std::min(point->trips - 1, ((point - 1)->trips * limitMargin) + 1));
  return limits;
}

v1::Variant withLimits(const TuningContext &context, v1::Variant base, unsigned loop, TripLimits limits) {
  // A triangle's count is tested in each row. Unless most rows pass, one test of their number spares it that.
  constexpr double rowsForEach = 3;
  for (const unsigned outer : context.function.selected())
    if (const wire::LoopStudy &study = context.study.loops(static_cast<int>(outer));
        limits.least > 1 && context.study.loops(static_cast<int>(loop)).count_varies() &&
        std::ranges::count(study.children(), loop) > 0 && outer < loop && study.guards().countable() &&
        study.model().constant_trip_count() == 0)
      base = withLimits(context, base, outer,
                        {.least = static_cast<unsigned>(
                             std::min(rowsForEach * limits.least, context.tripCount(outer) / 2))});
  // The test goes before the outermost loop with a hint, since a nest's hints were measured together.
  unsigned root = loop;
  for (const v1::LoopHint &each : base.hints())
    if (nestOf(context, each.loop()).contains(root))
      root = each.loop();
  for (const unsigned id : nestOf(context, root)) {
    const Hint hint = hintOn(base, id);
    Settings guards = guardsOf(readSettings(hint));
    guards.enclosed = id != root;
    if (id == loop) {
      guards.minTrips = std::max(guards.minTrips, limits.least);
      // The copy must still run in the shortened call on which it is to win.
      if (context.limits.contains(id))
        guards.minTrips = std::min<std::uint64_t>(guards.minTrips, context.limits.at(id));
      guards.maxTrips = limits.most > 0 ? limits.most : guards.maxTrips;
    }
    if (guards == Settings{})
      guards.minTrips = 1;
    if (id == loop || !hint.empty())
      base = with(base, id, behindGuards(guards, hint, context.goals.dialect));
  }
  return base;
}

} // namespace looptune
