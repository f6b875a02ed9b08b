#pragma once

#include "client/program/validate/choosing.h"
#include "client/program/validate/variant_builds.h"

namespace looptune {

/// Gives each group its winner or its reason, and the report its whole-program figures.
void validateInPlace(VariantBuilds &variants, double minGain, const Deadline &deadline,
                     std::function<void(const Choice &)> addWideMoves, Candidates &candidates,
                     v1::ProgramReport &report);

/// For a build with another compiler, whose groups' winners have beaten plain clang. Races the files with hot
/// loops against the build's own objects, which `variants` must have as its plain build. A winner outside the
/// files that win is dropped, and a file that wins with no hint gets an option without one. If `only` is not
/// empty, no other unit is tried. Returns the whole program's speed-up with all that won, or 1.
double validateHandOver(VariantBuilds &variants, const Builder &builder, const std::set<std::size_t> &only,
                        double minGain, const Deadline &deadline, Candidates &candidates,
                        v1::ProgramReport &report);

/// Puts the outcome of racing the whole program in the report.
void reportWhole(const Racer::Result &result, v1::ProgramReport &report);
/// What was compared between the plain build and this choice's, and how that came out.
std::string describeOutputs(VariantBuilds &variants, const Choice &choice);
/// Says so if the comparison rests on little.
void noteThinOutputs(const ProgramRunner &runner, v1::ProgramReport &report);

// A replay has its data in the caches and knows nothing of the rest of the program, so it only proposes
// advice. The figure that is given is what a copy of the program gained by following it.

/// Makes the proposal ask for `restrict` on the pointer parameters of its nest. False if there are none.
bool addRestrict(Proposal &proposal, const Builder &builder);

/// Proposes `restrict` for the hottest nests that it might help, and takes out the proposals that could not
/// gain the program `minGain`.
void reviewProposals(const Builder &builder, double minGain, Candidates &candidates);

/// Tries the proposals on top of the groups' winners, which make the program `won` times as fast. Gives the
/// loops their advice.
void advise(VariantBuilds &variants, double minGain, double won, const Deadline &deadline,
            Candidates &candidates);

} // namespace looptune
