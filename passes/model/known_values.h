#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/DenseSet.h>

#include <functional>
#include <vector>

namespace llvm {
class CallBase;
class Function;
class Instruction;
class PHINode;
class Value;
} // namespace llvm

namespace looptune {

/// The values that the optimiser might yet come to know, by inlining, unrolling or peeling. It errs towards
/// "known". A pointer is known if its offset is, and an object is filled if it may hold known values.
class KnownValues {
public:
  /// What the passes that are still to come can do.
  struct Future {
    /// Whether calls are still inlined, and memory is followed from afar.
    bool inlines = true;
    /// Whether callers in other modules may pass constants.
    bool links = false;
    /// Whether a phi may take its known input, and whether a load may get a store's value. Empty for always.
    std::function<bool(const llvm::PHINode &)> resolves;
    std::function<bool(const llvm::Instruction &store)> forwards;
  };

  KnownValues(llvm::ArrayRef<const llvm::Function *> functions, Future future);

  [[nodiscard]] bool isKnown(const llvm::Value *value) const;

private:
  [[nodiscard]] bool isFilled(const llvm::Value *pointer) const;
  /// A store is forwarded to a load at the same offset, whatever that is.
  [[nodiscard]] bool wasStoredTo(const llvm::Value *pointer) const;
  /// Known, or for a pointer, leading to something known.
  [[nodiscard]] bool carries(const llvm::Value *value) const;
  void fill(const llvm::Value *pointer);
  void learn(const llvm::Value *value);
  void visit(const llvm::Instruction &instruction);
  void visitCall(const llvm::CallBase &call);
  void enter(const llvm::CallBase &call, const llvm::Function &callee);

  Future future_;
  std::vector<const llvm::Function *> pointedTo_;
  llvm::DenseSet<const llvm::Value *> known_;
  llvm::DenseSet<const llvm::Value *> filled_;
  /// The functions that may return something known.
  llvm::DenseSet<const llvm::Function *> giving_;
};

} // namespace looptune
