#pragma once

#include "daemon/session/trials.h"
#include "daemon/session/variants.h"

namespace looptune {

/// Measures how some candidates fare as one loop's trip count moves away from the workload's.
class SizeSweep {
public:
  SizeSweep(const TuningContext &context, unsigned loop) : context_(context), loop_(loop) {}

  /// With `seeksCliffs`, the counts that leave each candidate its longest remainders are tried too.
  void run(const Candidates &candidates, bool seeksCliffs);

  /// The mean speed-up of the candidate at `index` on trip counts below the workload's; 1 if there are none.
  [[nodiscard]] double whenShorter(std::size_t index) const;
  /// Sets the verdict's trip counts from its measurement and the candidate's points.
  void report(std::size_t index, v1::Verdict &verdict) const;
  /// The trip counts outside which the candidate loses, by its verdict's points. If those could not be
  /// measured, the limits follow from how far its steps differ from the default's.
  [[nodiscard]] TripLimits limitsOf(const Candidate &candidate, const v1::Verdict &verdict) const;
  [[nodiscard]] bool complete() const { return complete_; }
  /// The input that sets the trip count; empty if none does.
  [[nodiscard]] const std::string &input() const { return size_.name(); }

private:
  /// By input.
  using Sizes = std::map<std::string, std::int64_t>;

  /// This value for the loop's own input, and smaller ones in proportion for those of the loops inside it.
  [[nodiscard]] Sizes shrunkWith(std::int64_t value) const;
  /// Adds to the context's swept points.
  void race(const Sizes &sizes, const Candidates &candidates, double seconds) const;
  /// Returns the seconds of a call, or nothing if the function does not run at these sizes.
  std::optional<double> measure(const Sizes &sizes, const Candidates &candidates, double seconds);

  const TuningContext &context_;
  unsigned loop_;
  wire::Size size_;
  /// The measured points of each candidate.
  std::vector<std::vector<v1::Verdict::SizePoint>> points_;
  bool complete_ = true;
};

} // namespace looptune
