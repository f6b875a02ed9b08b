#pragma once

#include "daemon/measure/experiment.h"
#include "daemon/session/variants.h"

namespace looptune {

/// The best of an experiment's winners, and how it fares at other trip counts.
struct Selection {
  /// Null if every winner crashed at some other size.
  const Experiment::Result *winner = nullptr;
  /// For each loop that has a hint.
  std::map<unsigned, v1::Verdict> verdicts;
  /// For a lock: the loops on which it has a cliff, each with the trip counts that avoid it.
  std::map<unsigned, TripLimits> limits;
  /// False if the time did not suffice to try all the shorter trip counts.
  bool sweptFully = true;
};

/// `winners` must not be empty.
Selection selectWinner(const TuningContext &context, Trials &trials,
                       const std::vector<Experiment::Result> &winners, bool forLock);

/// Says in each guarded verdict what is tested, how often that held, and what it costs.
void describeGuards(const TuningContext &context, const Candidate &winner,
                    std::map<unsigned, v1::Verdict> &verdicts);

} // namespace looptune
