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

#include "passes/model/access.h"
#include "passes/model/carried.h"
#include "passes/model/refusal.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PassManager.h>

namespace looptune {

struct NestModel {
  /// What needs a value of the iteration before, as `error += sum * sum` does, while nothing else in the nest
  /// needs it. A group does this work last, for each of its iterations in turn.
  struct OrderedWork {
    std::vector<llvm::PHINode *> phis;
    /// In the order in which they run. Only in an innermost loop do they touch memory, or lie under a branch.
    Instructions steps;
  };
  /// A value that a group finds for all its lanes before anything else: a running sum, or something of the
  /// iteration before.
  struct Scan {
    llvm::PHINode *phi = nullptr;
    /// Of a sum: the instructions from the phi to its next value.
    std::vector<llvm::Instruction *> cycle;
    /// All that its next value needs, with the branches that decide on it.
    Instructions ahead;
  };

  llvm::Loop *loop = nullptr;
  /// Each phi of the loop's header is in one of these five.
  std::vector<Carried> inductions;
  std::vector<Carried> reductions;
  std::vector<Carried> delayed;
  OrderedWork ordered;
  /// Each needs only those before it.
  std::vector<Scan> scans;
  llvm::MapVector<llvm::Instruction *, Access> accesses;
  /// The pairs of accesses that may touch one place, of which the first stores.
  std::vector<std::pair<llvm::Instruction *, llvm::Instruction *>> conflicts;
  /// Those of them that lanes on an innermost loop keep in their order, and that so need no other test.
  std::vector<std::pair<llvm::Instruction *, llvm::Instruction *>> leadForward;
  /// Calls of libm that may set errno. A group makes them for each of its iterations in turn.
  std::vector<llvm::Instruction *> calls;
  /// An iteration may make several of them, which may set it to different values.
  bool errnoNeedsOrder = false;
  /// Some alias scopes hold only within one iteration.
  bool declaresScopes = false;
  /// Why what it carries keeps its iterations in their order. Then the first five lists are incomplete.
  Obstacle inCarried;
};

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
  /// For a step that keeps the order of the loop's iterations, and so can bear whatever it carries.
  [[nodiscard]] OrRefusal<std::shared_ptr<const NestModel>> inItsOrder(llvm::Loop &loop) const;
  template <typename Analysis>
  [[nodiscard]] Analysis::Result &get() const {
    return analyses_.getResult<Analysis>(function_);
  }

private:
  llvm::Function &function_;
  llvm::FunctionAnalysisManager &analyses_;
  mutable std::map<const llvm::Loop *, std::pair<std::shared_ptr<const NestModel>, Obstacle>> nests_;
};

} // namespace looptune
