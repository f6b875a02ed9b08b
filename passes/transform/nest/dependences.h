// Tests, made before a nest runs, that two of its accesses do not meet.
//
// `c[i * n + j]` counts as two subscripts in this way:
//
//   iterations of i never meet   if all that j adds stays within i's stride:  4 * (trips of j) <= 4 * n
//   iterations of j never meet   on the same test, since i only adds multiples of the *period* 4 * n
#pragma once

#include "passes/analysis/nest_model.h"
#include "passes/transform/ranges.h"

#include <llvm/Analysis/InstSimplifyFolder.h>

#include <map>

namespace looptune {

/// Its code goes into the nest's preheader. A test is never poison, and one that cannot pass is `false`.
class DependenceTests {
public:
  using Access = NestModel::Access;

  /// The bytes of an access: from `low` up to `end`, moved by `stride` in each iteration of the nest and by
  /// `step` in each of one inner loop. If it is valid, the first two fit 50 bits and the others 32.
  struct Walk {
    llvm::Value *low = nullptr;
    llvm::Value *end = nullptr;
    llvm::Value *stride = nullptr;
    llvm::Value *step = nullptr;
    llvm::Value *isValid = nullptr;
  };

  DependenceTests(llvm::Loop &nest, llvm::ScalarEvolution &evolution);

  /// The accesses never meet in two different iterations of `loop` out of any `count` in a row, whatever the
  /// nest's other loops do.
  llvm::Value *notAcross(const Access &one, const Access &other, const llvm::Loop &loop, llvm::Value *count);
  /// The accesses never meet at all.
  llvm::Value *never(const Access &one, const Access &other);
  /// The access has a linear address, and none of its indices wraps.
  llvm::Value *isLinear(const Access &access);
  std::optional<Walk> walkOf(const Access &access, const llvm::Loop &inner);
  /// The loop's trip count in 64 bits, which holds if `valid` does. Null if it is not known before the nest.
  llvm::Value *tripsOf(const llvm::Loop &loop, llvm::Value *&valid);

  /// False for strides that differ, or that only a rare size would make equal.
  [[nodiscard]] bool mayBeEqual(const llvm::SCEV *one, const llvm::SCEV *other) const;

  llvm::Value *all(llvm::ArrayRef<llvm::Value *> conditions);
  llvm::Value *either(llvm::Value *one, llvm::Value *other) { return ir_.CreateOr(one, other); }
  llvm::Value *expand(const llvm::SCEV *invariant) { return ranges_.expand(invariant); }
  llvm::IRBuilderBase &ir() { return ir_; }

private:
  /// The distance between two addresses, apart from one loop's share: a number from `low` to `high`, plus
  /// multiples of the periods.
  struct Distance {
    llvm::Value *low = nullptr;
    llvm::Value *high = nullptr;
    std::vector<llvm::Value *> periods;
  };

  [[nodiscard]] const llvm::SCEV *strideOf(const LinearAddress &address, const llvm::Loop &loop) const;
  [[nodiscard]] bool stepsOver(const llvm::SCEV *step, const llvm::SCEV *stride) const;
  bool addSteps(const LinearAddress &address, const llvm::Loop &loop, bool subtracted, Distance &distance);
  llvm::Value *testStrides(const Access &one, const Access &other, const llvm::Loop &loop,
                           llvm::Value *count);
  std::optional<Range> rangeOf(const llvm::SCEV *expression);
  llvm::Value *onlyAtFirst(const Access &split, const Access &whole, const llvm::Loop &loop);
  llvm::Value *liesBefore(const Access &one, const Access &other);
  llvm::Value *areInterleaved(const Access &one, const Access &other);
  llvm::Value *missesRows(const Access &access, const NestModel::Row &row, const llvm::SCEV *rowSize);
  llvm::Value *moderate(llvm::Value *distance);
  llvm::Value *larger(llvm::Value *one, llvm::Value *other);
  llvm::Value *magnitude(llvm::Value *value) { return larger(value, ir_.CreateNeg(value)); }

  llvm::Loop &nest_;
  llvm::ScalarEvolution &evolution_;
  RangeFinder ranges_;
  llvm::IRBuilder<llvm::InstSimplifyFolder> ir_;
  /// What the test that is being made rests on.
  std::vector<llvm::Value *> conditions_;
  /// By the addresses and sizes of two accesses.
  std::map<std::array<const llvm::SCEV *, 4>, llvm::Value *> rowTests_;
};

} // namespace looptune
