// Tests, made before a nest runs, that two of its accesses do not meet.
//
// `c[i * n + j]` counts as two subscripts in this way:
//
//   iterations of i never meet   if all that j adds stays within i's stride:  4 * (trips of j) <= 4 * n
//   iterations of j never meet   on the same test, since i only adds multiples of the *period* 4 * n
#pragma once

#include "passes/model/nest_model.h"
#include "passes/model/ranges.h"

namespace looptune {

/// As "`out` and `in`", or "the accesses to `out`".
std::string describePair(llvm::Instruction &one, llvm::Instruction &other, SourceNames &names);
/// As "the loop at line 12".
std::string nameOf(const llvm::Loop &loop);

/// A plan's line, and then one for each of its conditions.
std::vector<std::string> withConditions(std::string line, const Condition &isSafe, SourceNames &names);

/// Its terms can be computed in the nest's preheader. A test that cannot pass is false at once.
class DependenceTests {
public:
  /// The bytes of an access: from `low` up to `end`, moved by `stride` in each iteration of the nest and by
  /// `step` in each of one inner loop. If it is valid, the first two fit 50 bits and the others 32.
  struct Walk {
    Term low;
    Term end;
    Term stride;
    Term step;
    Condition isValid;
  };

  DependenceTests(const llvm::Loop &nest, llvm::ScalarEvolution &evolution);
  /// Its terms can be computed before `place` instead, which must come before the nest wherever they are
  /// used.
  DependenceTests(const llvm::Loop &nest, llvm::ScalarEvolution &evolution, const llvm::Instruction &place)
      : nest_(nest), evolution_(evolution), ranges_(nest, evolution, place) {}

  /// The accesses never meet in two different iterations of `loop` out of any `count` in a row, whatever the
  /// nest's other loops do.
  Condition notAcross(const Access &one, const Access &other, const llvm::Loop &loop, const Term &count);
  /// The accesses never meet at all.
  Condition never(const Access &one, const Access &other);
  /// The access has a linear address, and none of its indices wraps.
  Condition isLinear(const Access &access);
  std::optional<Walk> walkOf(const Access &access, const llvm::Loop &inner);
  /// The loop's trip count, if it is known before the nest. It adds to `valid` what that rests on.
  Term tripsOf(const llvm::Loop &loop, Condition &valid);

  /// False for strides that differ, or that only a rare size would make equal.
  [[nodiscard]] bool mayBeEqual(const llvm::SCEV *one, const llvm::SCEV *other) const;
  /// The value has a range, so none of its narrower parts wraps.
  Condition doesNotWrap(const llvm::SCEV *value);
  void readAhead(llvm::SmallPtrSet<const llvm::Value *, 4> loads) { ranges_.readAhead(std::move(loads)); }
  [[nodiscard]] const RangeFinder &ranges() const { return ranges_; }

private:
  /// The distance between two addresses, apart from one loop's share: a number from `low` to `high`, plus
  /// multiples of the periods.
  struct Distance {
    Term low = 0;
    Term high = 0;
    std::vector<Term> periods;
  };

  [[nodiscard]] const llvm::SCEV *strideOf(const LinearAddress &address, const llvm::Loop &loop) const;
  [[nodiscard]] bool stepsOver(const llvm::SCEV *step, const llvm::SCEV *stride) const;
  bool addSteps(const LinearAddress &address, const llvm::Loop &loop, bool subtracted, Distance &distance);
  std::optional<Condition> testStrides(const Access &one, const Access &other, const llvm::Loop &loop,
                                       const Term &count);
  std::optional<Range> rangeOf(const llvm::SCEV *expression);
  Condition onlyAtFirst(const Access &split, const Access &whole, const llvm::Loop &loop);
  Condition liesBefore(const Access &one, const Access &other);
  [[nodiscard]] bool hasDistinctIndices(const Access &access) const;
  Condition areInterleaved(const Access &one, const Access &other);
  Condition missesRows(const Access &access, const Access::Row &row, const llvm::SCEV *rowSize);
  Term requireNoOverflow(const Term &distance);

  const llvm::Loop &nest_;
  llvm::ScalarEvolution &evolution_;
  RangeFinder ranges_;
  /// What the test that is being made rests on.
  Condition holds_;
  /// By the addresses and sizes of two accesses.
  std::map<std::array<const llvm::SCEV *, 4>, Condition> rowTests_;
};

} // namespace looptune
