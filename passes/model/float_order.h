#pragma once

#include "passes/hint/hint.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Whether the instruction's fast-math flags let LLVM compute it in more than one way.
bool isRelaxed(const llvm::Instruction &instruction);

/// Whether the flags let LLVM fuse the value, as a product, with an addition that takes it.
bool isFusibleProduct(const llvm::Value *value);

/// Whether the instruction calls a function that a vector maths library would compute with different bits.
/// Without `library`, only the variants that are attached to the call count.
bool hasVectorVariant(const llvm::Instruction &instruction, const llvm::TargetLibraryInfo *library);

/// How a loop's floating-point results depend on the way that it is compiled.
struct FloatOrder {
  explicit FloatOrder(const llvm::Loop &loop);

  /// A floating-point value that depends on its own earlier value, or its address. Null if there is none.
  llvm::Value *accumulator = nullptr;
  /// Some accumulation lacks the flag that lets LLVM reassociate it.
  bool strict = false;
  /// Any change of code may change the bits, owing to fast-math flags, contraction or a vector library.
  bool relaxed = false;
  /// One iteration adds a product of the one before. LLVM fuses the two only where it has unrolled the loop.
  bool carriesProduct = false;

  /// Whether replacing the hint `written` by `hint` may change a result.
  [[nodiscard]] bool changedBy(const Hint &hint, const Hint &written) const;
};

} // namespace looptune
