#pragma once

#include <llvm/ADT/SetVector.h>

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace looptune {

/// What unoptimised code does with a pointer, followed through its stack slots, its offsets and the calls
/// that it is passed to.
class PointerUse {
public:
  explicit PointerUse(const llvm::Value &pointer);

  /// The first load or store through it, or null.
  const llvm::Instruction *firstAccess = nullptr;
  /// What it is compared with or subtracted from, bar constants.
  llvm::SetVector<const llvm::Value *> bounds;

  /// Whether it leads to elements of its own, and so is no end of another pointer's range.
  [[nodiscard]] bool isArray() const { return firstAccess && bounds.empty(); }
  [[nodiscard]] bool meets(const PointerUse &other) const;

private:
  void follow(const llvm::Value &value, const llvm::Instruction &user);

  llvm::SetVector<const llvm::Value *> derived_;
};

} // namespace looptune
