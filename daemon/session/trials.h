#pragma once

#include "daemon/session/context.h"

#include <deque>

namespace looptune {

/// One variant and all that is known of it.
struct Candidate {
  v1::Trial trial;
  /// The compiled variant. For a trial from the store, it is empty until the variant is built again.
  wire::Built built;
  /// The permissions that the variant needs and was not given.
  v1::Classes missing;
  /// The mean speed-up over the workloads. score() is lower than this if the variant slows one of them.
  double meanSpeedup = 0;
  /// The speed-up on the workload that the variant suits best.
  double peak = 0;
  /// Empty for a trial from the store.
  std::vector<double> byWorkload;

  [[nodiscard]] const v1::Variant &variant() const { return trial.variant(); }
  [[nodiscard]] bool measured() const { return trial.outcome() == v1::Trial::MEASURED; }
  [[nodiscard]] double score() const { return measured() ? trial.search_speedup() : 0; }
  [[nodiscard]] Demands demands() const;
  /// Whether it needs something of the user, and so can only be advice.
  [[nodiscard]] bool isAdvice() const;
  /// Whether it can go into the source as it is, and whether into a lock, whose plugin sets LLVM's options.
  [[nodiscard]] bool fitsSource() const;
  [[nodiscard]] bool fitsLock() const;
  /// Also sets the time per call, to the default's over the speed-up, so that the two always agree.
  void setSpeedup(double speedup, const TuningContext &context);
  void disqualify(v1::Trial::Outcome outcome, const std::string &detail);
};

using Candidates = std::vector<Candidate *>;

/// Builds and screens variants, each once, and keeps their trials.
class Trials {
public:
  /// `earlier` are the trials of an unfinished search of the same problem.
  Trials(const TuningContext &context, const std::vector<v1::Trial> &earlier);

  /// The candidates for `variants`, new or known. Those that `seconds` did not suffice for are left out.
  /// Where LLVM takes another width than was asked for, the hint that says so is evaluated too.
  Candidates evaluate(const std::vector<v1::Variant> &variants, unsigned loop, double seconds);
  /// Builds the candidates again as their pragmas would be compiled, and drops those that then prove unfit.
  void rebuildExactly(Candidates &candidates, double seconds);

  /// The known candidate, or a new one that is not built yet.
  Candidate &candidateFor(const v1::Variant &variant, unsigned loop);
  [[nodiscard]] std::deque<Candidate> &all() { return candidates_; }
  /// Whether any work was left out for want of time.
  [[nodiscard]] bool cutShort() const { return cutShort_; }
  void noteCutShort() { cutShort_ = true; }
  void forgetCutShort() { cutShort_ = false; }

private:
  Candidates evaluateAsAsked(const std::vector<v1::Variant> &variants, unsigned loop, double seconds);
  void admit(Candidate &candidate, wire::Built built) const;
  [[nodiscard]] const Candidate *twinOf(const Candidate &candidate) const;
  [[nodiscard]] Candidate *referenceFor(const Candidates &field);
  void screen(const Candidates &field, const Deadline &deadline);

  const TuningContext &context_;
  std::deque<Candidate> candidates_;
  std::map<std::string, Candidate *> byVariant_;
  bool cutShort_ = false;
};

} // namespace looptune
