#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/IR/Instructions.h>

namespace looptune {

/// The values that may yet become constants through inlining, unrolling or peeling. The analysis errs towards
/// "known". A pointer is known if its offset is, and an object is "filled" if it may hold known values.
class KnownValues {
public:
  /// What the passes that are still to come can do.
  struct Future {
    /// Whether calls may still be inlined, and values be followed through any pointer.
    bool inlines = true;
    /// Whether callers in other modules may pass constants.
    bool links = false;
    /// The function that calls through pointers are going to be inlined as, if a guard tests for one.
    const llvm::Function *target = nullptr;
    /// Values that a guard may replace by constants.
    std::vector<const llvm::Value *> guarded;
    /// Whether a phi may fold to its known input, and whether a store may be forwarded. Unset means yes.
    std::function<bool(const llvm::PHINode &)> resolves;
    std::function<bool(const llvm::Instruction &store)> forwards;
    /// Whether such a store may be forwarded to this load. Unset means yes.
    std::function<bool(const llvm::Instruction &store, const llvm::LoadInst &)> reaches;
  };

  KnownValues(llvm::ArrayRef<const llvm::Function *> functions, Future future);

  [[nodiscard]] bool isKnown(const llvm::Value *value) const;
  /// Leaves out the floating-point values that can only become known as zero or NaN.
  [[nodiscard]] KnownValues otherThanZero() const;

private:
  void solve();
  [[nodiscard]] bool isFilled(const llvm::Value *pointer) const;
  [[nodiscard]] bool startsFilled(const llvm::Value *object) const;
  [[nodiscard]] bool mayReadKnown(const llvm::LoadInst &load) const;
  /// Whether the value is known or, if it is a pointer, points to a filled object.
  [[nodiscard]] bool carries(const llvm::Value *value) const;
  void fill(const llvm::Value *pointer, const llvm::Instruction *store = nullptr);
  void learn(const llvm::Value *value);
  void visit(const llvm::Instruction &instruction);
  void visitCall(const llvm::CallBase &call);
  void enter(const llvm::CallBase &call, const llvm::Function &callee);

  std::vector<const llvm::Function *> functions_;
  Future future_;
  /// Set if zeros are left out. It answers for the values in which zeros are not followed.
  const KnownValues *withZeros_ = nullptr;
  std::vector<const llvm::Function *> pointedTo_;
  llvm::DenseSet<const llvm::Value *> known_;
  /// With the stores that fill each. A null store reaches every load.
  llvm::DenseMap<const llvm::Value *, llvm::SmallDenseSet<const llvm::Instruction *, 2>> filled_;
  std::size_t fills_ = 0;
  /// The functions that may return something known.
  llvm::DenseSet<const llvm::Function *> giving_;
};

} // namespace looptune
