// What an option must show in the real program. It depends on where the option comes from: the lock's entry
// has the benefit of the doubt, and a guess has none.
#pragma once

#include "client/program/validate/candidates.h"
#include "support/race/racer.h"

namespace looptune {

/// By this, one of a group's options is chosen. It is 0 for a guess that does not seem to gain
/// `leastOfGuess`.
double scoreOf(const Option &option, double speedup, double leastOfGuess);

/// It would have won as the only entrant, and with no control.
bool seemsToGain(Evidence evidence, double minGain);

/// Drops the group's option unless the acceptance policy supports it. `what` says what was timed.
void keepIfAccepted(Candidates &candidates, double minGain, Choice &choice, std::size_t group,
                    const Judgement &judgement, const char *what);

} // namespace looptune
