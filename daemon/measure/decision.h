#pragma once

#include "daemon/measure/experiment.h"
#include "daemon/search/search.h"

namespace looptune {

/// The outcome for the nominees, after an exact rebuild, a fresh race, checks, and trials at other sizes.
struct Decision {
  /// About how long a decision takes.
  static double secondsFor(const TuningContext &context);

  /// The verdicts of the loops that get a hint.
  std::map<unsigned, v1::Verdict> verdicts;
  /// The same for a lock, and why the other loops get no entry. The reason is empty if nothing won.
  std::map<unsigned, v1::Verdict> forLock;
  std::string lockReason;
  /// Why the other loops keep the default. It is empty if nothing was nominated.
  std::string reason;
  /// The loop whose hint the reason speaks of, if it speaks of one.
  std::optional<unsigned> reasonLoop;
  std::vector<Experiment::Result> advice;
  std::vector<v1::Series> samples;
  std::vector<std::string> notes;
  bool noisy = false;
  /// For want of time, the experiment had fewer rounds or no second attempt.
  bool shortened = false;
};

Decision decide(const TuningContext &context, Trials &trials, const Nominees &nominees);

} // namespace looptune
