#pragma once

#include "daemon/search/subject.h"

#include <deque>

namespace looptune {

/// One variant and all that is known of it.
struct Candidate {
  v1::Trial trial;
  /// Empty for a trial from the store, until it is built again.
  wire::Built built;
  /// Permissions that it needs and lacks.
  v1::Classes missing;
  /// Its speed-up with no regard to the workloads that it slows.
  double unguarded = 0;
  /// Its speed-up on the workload that it suits best.
  double peak = 0;

  [[nodiscard]] const v1::Variant &variant() const { return trial.variant(); }
  [[nodiscard]] bool measured() const { return trial.outcome() == v1::Trial::MEASURED; }
  [[nodiscard]] double score() const { return measured() ? trial.search_speedup() : 0; }
  /// Whether it needs something of the user, and so can only be advice.
  [[nodiscard]] bool isAdvice() const;
  /// The time that goes with it is the default's over it, so that a table cannot disagree with itself.
  void setSpeedup(double speedup, const Subject &subject);
  void disqualify(v1::Trial::Outcome outcome, const std::string &detail);
};

using Candidates = std::vector<Candidate *>;

/// Builds and screens variants, each once, and keeps their trials.
class Trials {
public:
  /// `earlier` are the trials of an unfinished search of the same problem.
  Trials(const Subject &subject, const std::vector<v1::Trial> &earlier);

  /// The candidates for `variants`, new or known. Those that `seconds` did not suffice for are left out.
  /// Where LLVM takes another width than was asked for, the hint that says so is evaluated too.
  Candidates evaluate(const std::vector<v1::Variant> &variants, unsigned loop, double seconds);
  /// Builds them again as their pragmas would be, and drops those that this shows to be unfit.
  void rebuildExactly(Candidates &candidates, double seconds);

  [[nodiscard]] std::deque<Candidate> &all() { return candidates_; }
  /// Whether any work was left out for want of time.
  [[nodiscard]] bool cutShort() const { return cutShort_; }
  void noteCutShort() { cutShort_ = true; }

private:
  Candidate &candidateFor(const v1::Variant &variant, unsigned loop);
  Candidates evaluateAsAsked(const std::vector<v1::Variant> &variants, unsigned loop, double seconds);
  void admit(Candidate &candidate, wire::Built built) const;
  [[nodiscard]] const Candidate *twinOf(const Candidate &candidate) const;
  void screen(Candidates field, const Deadline &deadline);

  const Subject &subject_;
  std::deque<Candidate> candidates_;
  std::map<std::string, Candidate *> byVariant_;
  bool cutShort_ = false;
};

} // namespace looptune
