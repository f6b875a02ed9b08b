// LLVM computes some operations on constants with another rounding than the program would. It folds
// `a * b + c` fused where the CPU has no FMA, and unfused where it has, and `sinf` by way of `double`. A hint
// decides which values are constants, so it must stay away from such an operation:
//
//   for (i = 0; i < n; i++) out[i] = raw[i] * gain + bias;
//
// is exact under any hint, until a caller passes a constant table, `n` and `gain`.
#pragma once

#include "passes/exactness/known_values.h"
#include "passes/model/refusal.h"

#include <llvm/ADT/SetVector.h>

namespace looptune {

/// The functions whose code may end up in one body with that of `function`, which is the first.
llvm::SetVector<const llvm::Function *> neighboursOf(const llvm::Function &function);

/// Checks for folding before inlining, when a hint about unrolling also changes what is inlined where.
class EarlyFolding {
public:
  /// The module's variables must be in registers. `links` is true in the compile step of LTO.
  EarlyFolding(const llvm::Module &module, bool links) : module_(module), links_(links) {}

  /// Whether a change to the function could change some rounding in it, its callers or its callees. That
  /// includes an enclosing loop that is vectorised with different bits once the inner one is unrolled away,
  /// and a product that is fused or not by whether it is inlined into code for another CPU.
  [[nodiscard]] bool dependsOn(const llvm::Function &function,
                               const llvm::TargetLibraryInfo *library = nullptr);

private:
  [[nodiscard]] bool happensIn(const llvm::Function &function);

  const llvm::Module &module_;
  bool links_;
  std::optional<KnownValues> values_;
};

struct FoldingTerms {
  const llvm::TargetLibraryInfo *library = nullptr;
  /// The headers of loops whose trip count a test is going to limit.
  llvm::ArrayRef<const llvm::BasicBlock *> bounded;
  /// Whether a guard is going to make some of the loop's invariant integers constants.
  bool guardsValues = false;
  /// Whether only what the loop's results flow into is asked about.
  bool onlyAfter = false;
  /// Products that are going to be pinned.
  llvm::ArrayRef<llvm::Instruction *> pinned;
  /// Whether link-time optimisation is still to come.
  bool links = false;
};

/// Whether vectorising or unrolling the loop could change some rounding. Call it just before the vectoriser.
bool foldsByShape(llvm::Loop &loop, const FoldingTerms &terms = {});

/// The multiply-adds, in the nest or after it, that only its hints could get folded. The plain build leaves
/// them to the CPU, so they may be *pinned*: spelled as the CPU computes them, after which folding rounds
/// them no differently. It holds only if no link-time optimisation is to come.
std::vector<llvm::Instruction *> productsToPin(llvm::Loop &nest, bool guardsValues);

/// Whether inlining `callee` at the function's calls could change some rounding in either. `plain` is what
/// happens otherwise.
bool foldsWhenInlined(const llvm::Function &function, const llvm::Function &callee,
                      const KnownValues::Future &plain);

} // namespace looptune
