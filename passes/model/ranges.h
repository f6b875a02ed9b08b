// Bounds on an address or an index over a whole nest, as terms that are known before it.
//
// LLVM's own checks cover one innermost loop, and assume that nothing wraps. Here each expression is bounded
// in 64-bit arithmetic whose overflow is tested, and so is the fit of each narrower index into its type:
//
//   out[p * channels + c]    p from 0 to pixels - 1, c from 0 to channels - 1
//
//   index    [min(0, (pixels - 1) * channels), max(0, (pixels - 1) * channels) + channels - 1]
//   tests    neither count is negative; the index fits an `int`; no sum or product overflows
#pragma once

#include "passes/model/condition.h"

#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

namespace looptune {

/// Two signed 64-bit bounds, both included. They are bounds only if `holds` does.
struct Range {
  Term low;
  Term high;
  Condition holds;
};

/// The bytes from `first` after each address of the range up to just before `end` after it. Both fit 32 bits.
Range bytesAround(const Range &addresses, const Term &first, const Term &end);
/// Two such ranges of bytes have none in common.
Condition areApart(const Range &one, const Range &other);

class RangeFinder {
public:
  /// Its terms can be computed before `place`, which must come before the nest on every path.
  RangeFinder(const llvm::Loop &nest, llvm::ScalarEvolution &evolution, const llvm::Instruction &place)
      : nest_(nest), evolution_(evolution), expander_(evolution, ""), place_(place) {}

  /// The range has a number that equals the expression modulo its width. Nothing if it depends on data.
  std::optional<Range> rangeOf(const llvm::SCEV *expression);
  /// Whatever its index, an access to a global array stays inside it. The high bound is the array's end.
  std::optional<Range> rangeOfTable(const llvm::SCEV *address);
  /// The most times that the loop repeats, if that is the same throughout the nest. It adds to `holds`.
  Term repeatsOf(const llvm::Loop &loop, Condition &holds);
  /// From now on, what these loads read has bounds. Each must run in every iteration of the nest, one element
  /// after another, and the nest must run to its bound and change none of them.
  void readAhead(llvm::SmallPtrSet<const llvm::Value *, 4> loads) { readAhead_ = std::move(loads); }
  /// False if the expression varies in the nest, or might divide by zero.
  [[nodiscard]] bool isKnown(const llvm::SCEV *expression) const;
  /// It exists if the expression is known and has at most 64 bits.
  [[nodiscard]] Term termOf(const llvm::SCEV *expression, bool isSigned = true) const;

private:
  struct Bounds {
    Term low;
    Term high;
    explicit operator bool() const { return low.exists(); }
  };

  Bounds bound(const llvm::SCEV *expression);
  Term mostRepeatsOf(const llvm::Loop &loop, const llvm::SCEV *count);
  Bounds boundRecurrence(const llvm::SCEVAddRecExpr &recurrence);
  Bounds tighten(const Bounds &loose, const llvm::SCEVAddRecExpr &recurrence, const Bounds &start,
                 const llvm::SCEV *count, const Term &mostSteps);
  Bounds boundOperation(const llvm::SCEV &operation);
  Bounds boundUnknown(llvm::Value &value);
  Bounds boundChoice(llvm::SelectInst &choice);
  Bounds boundCounter(llvm::PHINode &phi);
  Bounds boundElements(llvm::LoadInst &load);
  Bounds boundSignedQuotient(llvm::Value &value);
  /// Bounds that are the value itself, read as signed or unsigned.
  Bounds boundExactly(const llvm::SCEV *expression, bool isSigned);
  Bounds boundByType(const llvm::SCEV *expression);
  const llvm::SCEV *countOf(const llvm::Loop &loop, Condition &holds);
  Term checkedSum(const Term &left, const Term &right);
  Term checkedProduct(const Term &left, const Term &right);
  Bounds add(const Bounds &left, const Bounds &right);
  Bounds multiply(const Bounds &left, const Bounds &right);

  const llvm::Loop &nest_;
  llvm::ScalarEvolution &evolution_;
  /// It is only asked what it could expand.
  llvm::SCEVExpander expander_;
  const llvm::Instruction &place_;
  /// What the bounds so far rest on.
  Condition holds_;
  /// An index that uses its own last step twice, as `x += x / 32` does, doubles its terms with each step.
  unsigned termsLeft_ = 0;
  llvm::SmallPtrSet<const llvm::Value *, 4> readAhead_;
  llvm::DenseMap<const llvm::Value *, std::pair<Term, Term>> elements_;
  /// What the condition of the choice that is being bounded says of some values: they are at least this.
  llvm::SmallDenseMap<const llvm::SCEV *, std::int64_t> floors_;
};

} // namespace looptune
