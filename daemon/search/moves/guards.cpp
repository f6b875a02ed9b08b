#include "daemon/search/moves/guards.h"

#include "daemon/search/moves/llvm_hints.h"

namespace looptune {

Variants Guards::opening() {
  Variants variants;
  for (const Hint &hint : context_.goals.tries)
    if (hasGuards(hint))
      variants.push_back(with(base_, loop_, hint));
  for (const Settings &guards : context_.spaceOf(loop_).guards())
    variants.push_back(with(base_, loop_, toHint(guards)));
  return variants;
}

double Guards::prospectOf(const Candidate &candidate) const {
  const Settings guards = guardsOn(candidate.variant(), loop_);
  const std::optional<unsigned> inner = jamPartnerOf(context_, loop_);
  const bool unblocks = (inner && context_.byDefault(*inner).width() <= 1) ||
                        std::ranges::any_of(nestOf(context_, loop_), [&](unsigned each) {
                          return context_.spaceOf(each).loop.blocked &&
                                 std::ranges::count(candidate.built.blocked_loops(), each) == 0;
                        });
  const bool opens =
      guards.cpuLevel > 0 || (guards.noOverlap && unblocks) || context_.spaceOf(loop_).loop.needsCopy;
  return candidate.score() * (opens ? context_.goals.policy.guardAllowance : 1);
}

Settings generalGuardsOf(const TuningContext &context, unsigned loop) {
  const SettingsList offered = context.spaceOf(loop).guards();
  Settings guards = offered.empty() ? Settings() : offered.front();
  guards.values.clear();
  // A test that always passes still makes the copy.
  if (guards == Settings{})
    guards.minTrips = 1;
  return guards;
}

Variants withValues(const TuningContext &context, const v1::Variant &variant, unsigned loop) {
  Variants variants;
  Settings hint = settingsOn(variant, loop, Dialect::Clang).value_or(Settings());
  for (const Settings &offer : context.spaceOf(loop).guards())
    if (hint.values = offer.values; !hint.values.empty())
      variants.push_back(with(variant, loop, toHint(hint)));
  return variants;
}

Variants withTripTest(const TuningContext &context, const Candidate &candidate) {
  const unsigned loop = candidate.trial.loop();
  std::vector<TripPoint> points;
  for (std::size_t workload = 0; workload < context.workloads.size(); ++workload)
    points.push_back({context.workloads[workload].report().trip_counts(static_cast<int>(loop)),
                      candidate.byWorkload[workload] < slowerBelow});
  const double anchor =
      points[std::ranges::max_element(candidate.byWorkload) - candidate.byWorkload.begin()].trips;
  const TripLimits limits = limitsAround(anchor, points);
  return limits == TripLimits() ? Variants()
                                : Variants{withLimits(context, candidate.variant(), loop, limits)};
}

} // namespace looptune
