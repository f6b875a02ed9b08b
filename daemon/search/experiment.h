#pragma once

#include "daemon/search/trials.h"

namespace looptune {

/// The experiment that decides: fresh samples from fresh copies of the code, in a number of rounds that is
/// fixed beforehand, with a second copy of the default as a control.
struct Experiment {
  struct Result {
    Candidate *candidate = nullptr;
    v1::Measurement measurement;
    /// Its interval lies above the least gain, and it is slower under no condition.
    bool wins = false;
    /// The condition under which it is slower, if there is one.
    std::string slowerOn;
    /// It was watched, and another thread used the core all the time.
    bool neverAlone = false;
  };

  /// Does nothing if `seconds` do not suffice for an interval.
  Experiment(const Subject &subject, const Candidates &entrants, double seconds);

  /// About how long it takes with its full number of rounds.
  static double secondsFor(const Subject &subject, std::size_t entrants);

  /// The longest that small winners are watched.
  static double secondsToWatch();

  bool ran = false;
  /// For want of time, it had fewer rounds or no second attempt.
  bool shortened = false;
  /// For want of time, a small win could not be watched, and is not claimed.
  bool unwatched = false;
  std::vector<Result> results;
  std::vector<v1::Series> samples;
  /// The control's speed-up, if it disagreed with the default.
  std::optional<double> noise;

private:
  void run(const Subject &subject, const Candidates &entrants, unsigned rounds);
  /// Races the small winners for longer, and takes back a win that depends on what else uses the core.
  void watchWinners(const Subject &subject, const Deadline &deadline);

  /// By workload, for one entrant.
  std::vector<double> secondsPerRound_;
};

/// One line for a report: each hint, and what else the variant assumes.
std::string nameOf(const v1::Variant &variant);

} // namespace looptune
