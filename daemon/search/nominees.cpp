#include "daemon/search/nominees.h"

#include "daemon/session/variants.h"

namespace looptune {
namespace {

/// Candidates of one kind ask the same of the user.
auto kindOf(const Candidate &candidate) {
  return std::tuple(candidate.missing.reassoc(), candidate.missing.ivdep(),
                    !candidate.variant().restricted().empty(), !candidate.variant().llvm_options().empty());
}

/// The best of the candidates with guards, or of those without, whose score reaches `threshold`.
Candidates finalistsOf(const Candidates &ranked, bool guarded, double threshold,
                       const SearchParameters &policy) {
  // A guarded variant takes longer to compile and to check.
  const std::size_t close = policy.closeFinalists - (guarded ? 1 : 0);
  const std::size_t most = close + (guarded ? 1 : 2);
  Candidates finalists;
  for (Candidate *candidate : ranked) {
    const bool simpler = std::ranges::all_of(
        finalists, [&](const Candidate *other) { return candidate->demands() < other->demands(); });
    if (candidate->isAdvice() || isGuarded(candidate->variant()) != guarded ||
        candidate->score() < threshold ||
        (!finalists.empty() &&
         candidate->score() <
             (simpler ? policy.simplerCloseToBest : policy.closeToBest) * finalists[0]->score()))
      continue;
    if (finalists.size() < (simpler ? most : close))
      finalists.push_back(candidate);
  }
  return finalists;
}

} // namespace

Nominees nomineesOf(const TuningContext &context, Trials &trials) {
  const SearchParameters &policy = context.goals.policy;
  // Screening may underrate a winner, so this part of the least gain is enough.
  constexpr double partOfLeastGain = 0.75;
  Candidates ranked;
  for (Candidate &candidate : trials.all())
    if (candidate.measured())
      ranked.push_back(&candidate);
  std::ranges::sort(ranked, std::greater(), &Candidate::score);

  Nominees nominees;
  const double leastGain = 1 + (partOfLeastGain * context.goals.minGain);
  const Candidates &finalists = nominees.finalists = finalistsOf(ranked, false, leastGain, policy);
  const double best = finalists.empty() ? 1 : finalists[0]->score();
  nominees.guarded = finalistsOf(ranked, true, best * leastGain, policy);
  const double guarded = nominees.guarded.empty() ? best : nominees.guarded[0]->score();
  for (Candidate *candidate : ranked) {
    // A flag's advice is for those who use no lock.
    if (candidate->isAdvice() &&
        candidate->score() >
            std::max(policy.adviceGain * best, candidate->fitsLock() ? 0 : policy.runnerUp * guarded) &&
        std::ranges::none_of(nominees.advice,
                             [&](const Candidate *other) { return kindOf(*other) == kindOf(*candidate); }))
      nominees.advice.push_back(candidate);
    if (finalists.empty() && context.workloads.size() > 1 && candidate->fitsSource() &&
        candidate->peak > (nominees.tradeOff ? nominees.tradeOff->peak : policy.adviceGain) &&
        candidate->score() < slowerBelow)
      nominees.tradeOff = candidate;
  }
  return nominees;
}

} // namespace looptune
