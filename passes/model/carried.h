// What one iteration of a loop hands to the next.
#pragma once

#include "passes/model/data_flow.h"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/IR/Instructions.h>

namespace looptune {

/// A phi of a loop's header.
struct Carried {
  enum class Kind : std::uint8_t {
    /// It moves by the same amount in each iteration.
    Induction,
    /// Iterations only combine values into it.
    Reduction,
    /// It is something of the iteration before, which does not depend on it.
    Delayed,
    Serial
  };

  /// Whether it is a reduction whose result is the same in any order.
  [[nodiscard]] bool isOrderFree() const { return !chain.empty(); }

  llvm::PHINode *phi = nullptr;
  Kind kind = Kind::Serial;
  /// Of an induction that is not of floating point.
  const llvm::SCEV *step = nullptr;
  /// How a reduction combines.
  llvm::RecurKind operation = llvm::RecurKind::None;
  /// The instructions that do so, from the phi on, if it is an integer whose order does not matter.
  std::vector<llvm::Instruction *> chain;
  /// Of a sum: each iteration first multiplies it by this, as a polynomial hash does.
  std::uint64_t multiplier = 1;
  /// Of a delayed value that was read from an affine recurrence, as LLVM makes of `row[i]` beside `row[i +
  /// 1]`.
  llvm::LoadInst *load = nullptr;
  /// Some way through the loop leaves it as it is.
  bool isRunningExtremum = false;
};

/// The loop must be in simplified form.
std::vector<Carried> carriedBy(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

/// Null if the value is no induction of the loop.
const llvm::SCEV *stepOf(llvm::Value &value, const llvm::Loop &loop, llvm::ScalarEvolution &evolution);
/// The most that one iteration adds to a counter which never goes down, as in `if (wanted) kept++`. Nothing
/// if the phi is no such counter.
std::optional<std::int64_t> greatestStepOf(const llvm::PHINode &phi, const llvm::Loop &loop);

} // namespace looptune
