#pragma once

#include "daemon/search/experiment.h"
#include "daemon/search/search.h"

namespace looptune {

/// What becomes of the nominees: rebuilt exactly, raced afresh, checked, and tried at other sizes.
class Decision {
public:
  Decision(const Subject &subject, Trials &trials, const Nominees &nominees);

  /// About how long a decision takes.
  static double secondsFor(const Subject &subject);

  /// For the loops that get a hint.
  std::map<unsigned, v1::Verdict> verdicts;
  /// Why the others keep the default. Empty if nothing was even nominated.
  std::string reason;
  /// Set if that reason speaks of one loop's hint.
  std::optional<unsigned> reasonLoop;
  std::vector<Experiment::Result> advice;
  std::vector<v1::Series> samples;
  std::vector<std::string> notes;
  bool noisy = false;
  /// As Experiment::shortened.
  bool shortened = false;

private:
  using Results = std::vector<Experiment::Result>;

  void check(Results &results);
  void addReproducer(Candidate &candidate, const wire::Checked &checked) const;
  void crown(Results winners);
  void explainLoss(const Results &results, const Nominees &nominees);

  const Subject &subject_;
  Trials &trials_;
};

} // namespace looptune
