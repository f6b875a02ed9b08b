// Bounds on an address or an index over a whole nest, as code that runs before it.
//
// LLVM's own checks cover one innermost loop, and assume that nothing wraps. Here each expression is bounded
// in 64-bit arithmetic whose overflow is tested, and so is the fit of each narrower index into its type:
//
//   out[p * channels + c]    p from 0 to pixels - 1, c from 0 to channels - 1
//
//   index    [min(0, (pixels - 1) * channels), max(0, (pixels - 1) * channels) + channels - 1]
//   tests    neither count is negative; the index fits an `int`; no sum or product overflows
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

#include <optional>

namespace looptune {

/// Two signed 64-bit bounds, both included. They hold only if all the conditions do.
struct Range {
  llvm::Value *low = nullptr;
  llvm::Value *high = nullptr;
  std::vector<llvm::Value *> conditions;
};

class RangeFinder {
public:
  /// Its code goes before `place`, which must come before the nest on every path.
  RangeFinder(llvm::Loop &nest, llvm::ScalarEvolution &evolution, llvm::Instruction *place);

  /// The range has a number that equals the expression modulo its width. Nothing if it depends on data.
  std::optional<Range> rangeOf(const llvm::SCEV *expression);
  /// Whatever its index, an access to a global array stays inside it. The high bound is the array's end.
  std::optional<Range> rangeOfTable(const llvm::SCEV *address);
  /// The most times that the loop repeats, in its own type, if that is the same throughout the nest.
  llvm::Value *repeatsOf(const llvm::Loop &loop, std::vector<llvm::Value *> &conditions);
  /// Null if the expression varies in the nest, or might divide by zero.
  llvm::Value *expand(const llvm::SCEV *invariant);

private:
  struct Bounds {
    llvm::Value *low = nullptr;
    llvm::Value *high = nullptr;
    explicit operator bool() const { return low != nullptr; }
  };

  Bounds bound(const llvm::SCEV *expression);
  llvm::Value *mostRepeatsOf(const llvm::Loop &loop, const llvm::SCEV *count);
  Bounds boundRecurrence(const llvm::SCEVAddRecExpr &recurrence);
  Bounds tighten(Bounds loose, const llvm::SCEVAddRecExpr &recurrence, Bounds start, const llvm::SCEV *count,
                 llvm::Value *mostSteps);
  Bounds boundOperation(const llvm::SCEV &operation);
  Bounds boundSignedQuotient(llvm::Value &value);
  /// Bounds that are the value itself, read as signed or unsigned.
  Bounds boundExactly(const llvm::SCEV *expression, bool isSigned);
  Bounds boundByType(const llvm::SCEV *expression);
  const llvm::SCEV *countOf(const llvm::Loop &loop, std::vector<llvm::Value *> &conditions);
  llvm::Value *checked(llvm::Intrinsic::ID operation, llvm::Value *left, llvm::Value *right);
  Bounds add(Bounds left, Bounds right);
  Bounds multiply(Bounds left, Bounds right);

  llvm::Loop &nest_;
  llvm::ScalarEvolution &evolution_;
  llvm::SCEVExpander expander_;
  llvm::IRBuilder<> ir_;
  llvm::DenseMap<const llvm::SCEV *, llvm::Value *> expanded_;
  std::vector<llvm::Value *> conditions_;
  /// An index that uses its own last step twice, as `x += x / 32` does, doubles its terms with each step.
  unsigned termsLeft_ = 0;
};

} // namespace looptune
