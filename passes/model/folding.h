// LLVM computes some operations on constants with another rounding than the program would. It folds
// `a * b + c` fused where the CPU has no FMA, and unfused where it has, and `sinf` by way of `double`. A hint
// decides which values are constants, so it must stay away from such an operation:
//
//   for (i = 0; i < n; i++) out[i] = raw[i] * gain + bias;
//
// is exact under any hint, until a caller passes a constant table, `n` and `gain`.
#pragma once

#include "passes/model/known_values.h"

#include <optional>

namespace llvm {
class Loop;
class Module;
class TargetLibraryInfo;
} // namespace llvm

namespace looptune {

constexpr const char *foldingReason =
    "it could change which floating-point constants the compiler folds, and so their rounding";

/// Before inlining, where a hint that unrolls a loop or keeps it rolled also changes what is inlined where.
class EarlyFolding {
public:
  /// The module has its variables in registers. `links` is for the compile step of LTO.
  EarlyFolding(const llvm::Module &module, bool links) : module_(module), links_(links) {}

  /// Whether a change to the function could change some rounding, in it or around it. That is also so
  /// where a loop around it, once it is unrolled away, would be vectorised with other bits.
  [[nodiscard]] bool dependsOn(const llvm::Function &function,
                               const llvm::TargetLibraryInfo *library = nullptr);
  /// Whether the function itself has an operation that may fold.
  [[nodiscard]] bool happensIn(const llvm::Function &function);

private:
  const llvm::Module &module_;
  bool links_;
  std::optional<KnownValues> values_;
};

/// For a loop that the vectoriser is about to see: whether its shape could change some rounding.
bool foldsByShape(llvm::Loop &loop, const llvm::TargetLibraryInfo *library = nullptr);

/// Whether arguments that become constants at link time could change some rounding in the function.
bool foldsWhenLinked(const llvm::Function &function);

} // namespace looptune
