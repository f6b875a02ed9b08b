#include "daemon/measure/selection.h"

#include "daemon/measure/sizes.h"
#include "proto/hint_codec.h"

namespace looptune {
namespace {

/// The loops whose code the variant changes: those with a hint, and those that are left in its guarded
/// copies.
std::set<unsigned> changedLoops(const TuningContext &context, const Candidate &candidate) {
  std::set<unsigned> loops;
  for (const v1::LoopHint &each : candidate.variant().hints()) {
    loops.insert(each.loop());
    for (const unsigned inner :
         hasGuards(decode(each.hint())) ? nestOf(context, each.loop()) : std::set<unsigned>())
      if (!candidate.trial.effects(static_cast<int>(inner)).fully_unrolled() &&
          std::ranges::count(context.function.selected(), inner) > 0)
        loops.insert(inner);
  }
  return loops;
}

/// A tie goes to what does best at shorter trip counts, then to the smaller code.
std::size_t breakTie(const Candidates &tied, const SizeSweep &sweep) {
  std::size_t chosen = 0;
  for (std::size_t index = 1; index < tied.size(); ++index) {
    const double ratio = sweep.whenShorter(index) / sweep.whenShorter(chosen);
    if (tied[index]->measured() &&
        (!tied[chosen]->measured() || ratio * tiedAbove > 1 ||
         (ratio > tiedAbove && tied[index]->trial.code_bytes() < tied[chosen]->trial.code_bytes())))
      chosen = index;
  }
  return chosen;
}

} // namespace

Selection selectWinner(const TuningContext &context, Trials &trials,
                       const std::vector<Experiment::Result> &winners, bool forLock) {
  std::vector<std::pair<double, Demands>> standings;
  for (const Experiment::Result &winner : winners)
    standings.emplace_back(winner.judgement.speedup.estimate, winner.candidate->demands());
  const std::vector<std::size_t> best = selectBest(standings, context.goals.minGain);
  Candidates tied;
  for (const std::size_t index : best)
    tied.push_back(winners[index].candidate);
  std::map<unsigned, SizeSweep> sweeps;
  const auto sweepOf = [&](unsigned loop) -> const SizeSweep & {
    const auto [sweep, isNew] = sweeps.try_emplace(loop, context, loop);
    if (isNew)
      sweep->second.run(tied, forLock);
    return sweep->second;
  };
  const std::size_t chosen = breakTie(tied, sweepOf(tied[0]->trial.loop()));
  const Candidate &winner = *tied[chosen];
  const std::set<unsigned> changed = changedLoops(context, winner);
  std::ranges::for_each(changed, sweepOf);
  // A winner that was only screened is selected again after its experiment.
  const std::optional<Speedup> cold =
      winner.measured() && winner.trial.decided() ? measureCold(context, *tied[chosen]) : std::nullopt;
  if (!winner.measured())
    return {};
  context.goals.log(Stage::Measure, "selected ", forLock ? "for the lock, " : "", "of ", tied.size(),
                    " that tie: ", nameOf(winner.variant()));

  Selection selection{&winners[best[chosen]]};
  for (const unsigned loop : changed) {
    v1::Verdict verdict;
    *verdict.mutable_measurement() = selection.winner->measurement();
    if (cold)
      *verdict.mutable_measurement()->mutable_on_cold_memory() = encode(*cold);
    sweepOf(loop).report(chosen, verdict);
    selection.sweptFully &= sweepOf(loop).complete();
    if (!sweepOf(loop).complete())
      trials.noteCutShort();
    const auto hint = std::ranges::find(winner.variant().hints(), loop, &v1::LoopHint::loop);
    // One test of an input is enough for a loop with no hint, and a triangular one cannot have its own.
    const bool isCovered = hint == winner.variant().hints().end() && !sweepOf(loop).input().empty() &&
                           std::ranges::any_of(selection.limits, [&](const auto &each) {
                             return sweepOf(each.first).input() == sweepOf(loop).input();
                           });
    if (const TripLimits limits =
            forLock && !isCovered ? sweepOf(loop).limitsOf(winner, verdict) : TripLimits();
        limits != TripLimits())
      selection.limits[loop] = limits;
    if (hint == winner.variant().hints().end())
      continue;
    verdict.set_kind(v1::Verdict::FASTER);
    *verdict.mutable_annotation() = annotate(decode(hint->hint()));
    *verdict.mutable_effect() = winner.trial.effects(static_cast<int>(loop));
    verdict.mutable_classes()->set_reassoc(std::ranges::count(winner.built.reordered_loops(), loop) > 0);
    verdict.mutable_classes()->set_ivdep(context.assertsIvdep(*hint));
    if (std::ranges::none_of(winner.variant().hints(), [&](const v1::LoopHint &outer) {
          return outer.loop() != loop && nestOf(context, outer.loop()).contains(loop);
        }))
      *verdict.mutable_branch_coverage() = selection.winner->branches.coverageOf(loop, context.function);
    selection.verdicts[loop] = std::move(verdict);
  }
  return selection;
}

} // namespace looptune
