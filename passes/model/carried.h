// What one iteration of a loop hands to the next.
#pragma once

#include "passes/model/data_flow.h"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/IR/Instructions.h>

namespace looptune {

/// A phi of a loop's header.
struct Carried {
  enum class Kind : std::uint8_t {
    /// It moves by `step` in each iteration.
    Induction,
    /// An integer that iterations only combine values into, so that their order does not matter.
    Reduction,
    /// It is what `load` read in the iteration before, as LLVM makes of `row[i]` beside `row[i + 1]`.
    Delayed,
    Serial
  };

  llvm::PHINode *phi = nullptr;
  Kind kind = Kind::Serial;
  const llvm::SCEV *step = nullptr;
  /// Of a reduction: how it combines, and the instructions that do it, from the phi on.
  llvm::RecurKind operation = llvm::RecurKind::None;
  std::vector<llvm::Instruction *> chain;
  /// Its address is an affine recurrence of the loop.
  llvm::LoadInst *load = nullptr;
  /// It keeps its value unless a comparison replaces it.
  bool isRunningExtremum = false;
};

/// The loop must be in simplified form.
std::vector<Carried> carriedBy(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

/// Null if the value is no induction of the loop.
const llvm::SCEV *stepOf(llvm::Value &value, const llvm::Loop &loop, llvm::ScalarEvolution &evolution);
/// Adds all in the loop that is computed from the values.
void addUsers(Instructions &values, const llvm::Loop &loop);

} // namespace looptune
