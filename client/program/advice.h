// A replay has its data in the caches and knows nothing of the rest of the program, so it only proposes.
// Advice is what a copy of the program that follows it was measured to gain.
#pragma once

#include "client/program/rivals.h"
#include "proto/deadline.h"

namespace looptune {

/// Makes the proposal one to put `restrict` on the parameters that its nest goes through. False if it has
/// none.
bool addRestrict(Proposal &proposal, const Builder &builder);

/// Proposes `restrict` for the hottest nests that it might help, and takes out the proposals that could not
/// gain the program `minGain`.
void reviewProposals(const Builder &builder, double minGain, Candidates &candidates);

/// Tries the proposals on top of the groups' winners, which make the program `won` times as fast. Gives the
/// loops their advice.
void advise(Rivals &rivals, double minGain, double won, const Deadline &deadline, Candidates &candidates);

} // namespace looptune
