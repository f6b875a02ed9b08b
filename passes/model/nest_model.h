// What decides whether neighbouring iterations of an outer loop may run side by side. It is only read.
//
//   for (c = 0; c < channels; c++)                   carried: only the induction c
//     for (t = 0; t < frames; t++)
//       out[t * channels + c] = level = f(level, in[t * channels + c]);
//
//   addresses   out + 4 for each c + 4 * channels for each t, and the same from `in`
//   conflicts   the store with itself. `in` is known to be apart, by `restrict` or by a guard.
//
// Whether a conflict is a dependence often depends on sizes, so the model leaves it to a test at run time.
#pragma once

#include "passes/model/carried.h"
#include "passes/model/refusal.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/PassManager.h>

namespace looptune {

/// An address as `start`, plus `stride` for each iteration of the outer loop, plus a step for each inner one.
/// All are 64-bit integers that the outer loop does not change.
struct LinearAddress {
  const llvm::SCEV *start = nullptr;
  const llvm::SCEV *stride = nullptr;
  std::vector<std::pair<const llvm::Loop *, const llvm::SCEV *>> inner;
  /// It holds only if some narrower index does not wrap.
  bool assumesNoWrap = false;
};

struct NestModel {
  /// A load through a pointer that the nest takes from a table, as in `b[k][j]` of a `float **b`.
  struct Row {
    llvm::LoadInst *pointer = nullptr;
    /// Where that is loaded from. Every address of this recurrence is sure to be read.
    const llvm::SCEVAddRecExpr *table = nullptr;
    /// From the pointer, in bytes.
    const llvm::SCEV *offset = nullptr;
    /// The same, if it is linear.
    std::optional<LinearAddress> linear;
  };
  struct Access {
    llvm::Instruction *instruction = nullptr;
    const llvm::SCEV *address = nullptr;
    std::optional<LinearAddress> linear;
    /// In bytes. Only that of a `memset` may be other than a constant.
    const llvm::SCEV *size = nullptr;
    std::optional<Row> row;
  };
  /// What needs a value of the iteration before, as `error += sum * sum` does, while nothing else in the nest
  /// needs it. A group does this work last, for each of its iterations in turn.
  struct OrderedWork {
    std::vector<llvm::PHINode *> phis;
    /// In the order in which they run.
    Instructions steps;
  };

  llvm::Loop *loop = nullptr;
  /// Each phi of the loop's header is in one of these four.
  std::vector<Carried> inductions;
  std::vector<Carried> reductions;
  std::vector<Carried> delayed;
  OrderedWork ordered;
  llvm::MapVector<llvm::Instruction *, Access> accesses;
  /// The pairs of accesses that may touch one place, of which the first stores.
  std::vector<std::pair<llvm::Instruction *, llvm::Instruction *>> conflicts;
  /// Calls of libm that may set errno. A group makes them for each of its iterations in turn.
  std::vector<llvm::Instruction *> calls;
  /// Some alias scopes hold only within one iteration.
  bool declaresScopes = false;
};

/// Where a load, a store or a `memset` goes. Null for any other instruction.
llvm::Value *addressOf(llvm::Instruction &instruction);
/// The array or the pointer that such an access goes to.
llvm::Value &objectOf(llvm::Instruction &access);
/// Whether the loop leaves only at its end, and only when its count is reached.
bool runsToItsBound(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);
/// Whether the loop's index is a part of the expression.
bool movesWith(const llvm::SCEV *expression, const llvm::Loop &loop);

/// A function as plans see it, whose loops are in simplified and LCSSA form. It lasts until the IR changes.
class Model {
public:
  Model(llvm::Function &function, llvm::FunctionAnalysisManager &analyses)
      : function_(function), analyses_(analyses) {}

  /// A refusal here holds for every way to run the loop's iterations side by side or in another order.
  [[nodiscard]] OrRefusal<std::shared_ptr<const NestModel>> of(llvm::Loop &loop) const;
  template <typename Analysis>
  [[nodiscard]] Analysis::Result &get() const {
    return analyses_.getResult<Analysis>(function_);
  }

private:
  llvm::Function &function_;
  llvm::FunctionAnalysisManager &analyses_;
  mutable std::map<const llvm::Loop *, OrRefusal<std::shared_ptr<const NestModel>>> nests_;
};

} // namespace looptune
