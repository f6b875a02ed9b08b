// A replay only nominates, and the real program decides. Builds with the candidates run the workloads in turn
// with the plain build. A switching copy settles the groups that it can time, in a few runs. For the others,
// a first race chooses among the candidates, and a second confirms the choice. Both are sampled, since a
// run's total time would hide one group's gain. Wide moves are then tried on the loops with no clear winner.
// A last race, of ordinary builds, gives the whole program's figure.
#pragma once

#include "client/program/validate/program_clock.h"
#include "support/race/racer.h"

namespace looptune {

/// Two links of the same code can differ by up to this much.
constexpr double slowProgramBelow = 0.98;

struct ChoosingRules {
  double minGain = 0;
  /// The lock has entries for loops in no group.
  bool carriesEntries = false;
  /// Builds a choice, and returns it without the options that are not sound.
  std::function<Choice(Choice)> vetted;
  /// Adds the groups of wide moves, for the loops that this choice leaves alone.
  std::function<void(const Choice &)> addWideMoves = [](const Choice &) {};
  /// Told of each phase, and of the part of the work that is done.
  std::function<void(const char *, double)> tell = [](const char *, double) {};
};

struct Chosen {
  Choice choice;
  /// The whole program's race with it, unless it is empty.
  Racer::Result whole;
};

/// Chooses among the groups' options. Gives each group that it times its speed-up, and each loser its reason.
Chosen chooseInPlace(ProgramClock &clock, const ChoosingRules &rules, const Deadline &deadline,
                     Candidates &candidates);

} // namespace looptune
