#pragma once

#include "daemon/search/moves/move.h"

namespace looptune {

/// The user's own hints with guards, then all the guards that a loop offers, then those with one left out.
class Guards : public Move {
public:
  Guards(const TuningContext &context, unsigned loop, v1::Variant base)
      : Move(context, loop), base_(std::move(base)) {}

  Variants opening() override;
  /// With an allowance for what LLVM's hints may yet gain in the loop's copy.
  [[nodiscard]] double prospectOf(const Candidate &candidate) const override;

private:
  v1::Variant base_;
};

/// All that the loop offers, except for values, which tie the copy to one size and so come last.
Settings generalGuardsOf(const TuningContext &context, unsigned loop);
/// The variant with each set of values that the loop offers, beside its other guards.
Variants withValues(const TuningContext &context, const v1::Variant &variant, unsigned loop);
/// A hint that suits only the longer workloads, or only the shorter, behind a test of its loop's count.
Variants withTripTest(const TuningContext &context, const Candidate &candidate);

} // namespace looptune
