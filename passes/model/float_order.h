#pragma once

#include "passes/hint/hint.h"

namespace llvm {
class Instruction;
class Loop;
class TargetLibraryInfo;
class Value;
} // namespace llvm

namespace looptune {

/// Whether its flags let LLVM compute it in more than one way.
bool isRelaxed(const llvm::Instruction &instruction);

/// Whether it calls a function that a vector maths library would compute with other bits. Without
/// `library`, only the variants that are attached to the call count.
bool hasVectorVariant(const llvm::Instruction &instruction, const llvm::TargetLibraryInfo *library);

/// How a loop's floating-point results depend on the way that it is compiled.
struct FloatOrder {
  explicit FloatOrder(const llvm::Loop &loop);

  /// A floating-point value that feeds itself, or the address of one. Null if there is none.
  llvm::Value *accumulator = nullptr;
  /// Some accumulation lacks the flag that lets LLVM reassociate it.
  bool strict = false;
  /// Fast-math flags, free contraction or a vector maths library let any change of the code change the bits.
  bool relaxed = false;

  /// Whether replacing the hint `written` by `hint` may change a result.
  [[nodiscard]] bool changedBy(const Hint &hint, const Hint &written) const;
};

} // namespace looptune
