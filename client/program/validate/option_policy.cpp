#include "client/program/validate/option_policy.h"

#include "client/display/phrases.h"
#include "proto/verdicts.h"

namespace looptune {
namespace {

using Origin = Option::Origin;

/// A challenger must beat the lock's entry by this factor, or noise would keep changing the lock.
constexpr double incumbency = 1.1;

} // namespace

double scoreOf(const Option &option, double speedup, double leastOfGuess) {
  if (option.origin == Origin::Guess && speedup < 1 + leastOfGuess)
    return 0;
  return speedup * (option.origin == Origin::Lock ? incumbency : 1);
}

bool seemsToGain(Evidence evidence, double minGain) {
  evidence.comparisons = 1;
  const Judgement alone = judge(evidence, minGain);
  return alone.speedup.low > 1 && alone.speedup.estimate > 1 + minGain && !isSurelySlower(alone);
}

void keepIfAccepted(Candidates &candidates, double minGain, Choice &choice, std::size_t group,
                    const Judgement &judgement, const char *what) {
  const Option &option = choice.at(group);
  candidates.log(Stage::Program, nameOf(option), ": ", what, describe(judgement));
  if (!(option.origin == Origin::Lock
            ? keepsIncumbent(judgement, option.hints.begin()->second.speedup, minGain)
            : judgement.wins && !isSurelySlower(judgement)))
    candidates.drop(choice,
                    absl::StrCat(what, describeSpeedup(encode(judgement.speedup)),
                                 judgement.noise ? ", and the machine was too noisy to tell"
                                 : (!judgement.slowerOn.empty() || isSurelySlower(judgement)) &&
                                         judgement.speedup.high >= 1
                                     ? ", and slows one workload"
                                     : ""),
                    [&](std::size_t each) { return each == group; });
}

} // namespace looptune
