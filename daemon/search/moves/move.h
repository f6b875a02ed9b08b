#pragma once

#include "daemon/session/trials.h"
#include "daemon/session/variants.h"

namespace looptune {

using Variants = std::vector<v1::Variant>;

/// Proposes variants that change the hints of one loop or nest, the most promising first. The search times
/// them.
class Move {
public:
  Move(const TuningContext &context, unsigned loop) : context_(context), loop_(loop) {}
  Move(const Move &) = delete;
  Move &operator=(const Move &) = delete;
  virtual ~Move() = default;

  [[nodiscard]] unsigned loop() const { return loop_; }

  virtual Variants opening() = 0;
  // A `gain` is a score as a multiple of that of the variant which the move has to beat.
  /// Hears of each candidate that was timed.
  virtual void learn(const Candidate & /*timed*/, double /*gain*/) {}
  /// What else to try, now that the best of the opening is known.
  virtual Variants secondOpening(double /*gain*/) { return {}; }
  /// The neighbours of one of its candidates.
  virtual Variants around(const Candidate & /*from*/, double /*gain*/) { return {}; }
  /// What a candidate may be worth once later moves have had their turn.
  [[nodiscard]] virtual double prospectOf(const Candidate &candidate) const { return candidate.score(); }

protected:
  const TuningContext &context_;
  unsigned loop_;
};

/// A move with one wave.
class Try : public Move {
public:
  Try(const TuningContext &context, unsigned loop, Variants variants)
      : Move(context, loop), variants_(std::move(variants)) {}

  Variants opening() override { return variants_; }

private:
  Variants variants_;
};

} // namespace looptune
