// Which of LLVM's alias tags still hold when iterations change their order. Three kinds do not.
//
//  - A scope that is declared inside a loop holds within one iteration.
//  - flang's tags say that two dummy arguments lie apart. That holds within one call, so it says nothing in a
//    loop that made the calls which were inlined into it.
//  - clang's tags say that a `short` is never read as a `float`. But a store may change the type of memory,
//    as when a buffer is narrowed in place, and so it must not pass an earlier access of another type.
#pragma once

#include "passes/model/own_analyses.h"

#include <llvm/Analysis/BasicAliasAnalysis.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>

namespace looptune {

/// Notes on each Fortran loop that has metadata which tags are its own procedure's, and which parameters are
/// descriptors. Call it before any simplification.
void noteOwnTags(llvm::Module &module);

/// The loop's accesses whose tags are from a Fortran procedure that it calls.
std::vector<llvm::Instruction *> accessesWithCalleesTags(const llvm::Loop &loop);

/// A store, and another access.
using AccessPair = std::pair<llvm::Instruction *, llvm::Instruction *>;

/// Alias analysis across all the iterations of one loop.
class LoopAliases : public OwnAnalyses {
public:
  explicit LoopAliases(const llvm::Loop &loop);

  /// The loop as these analyses know it.
  [[nodiscard]] llvm::Loop &loop() const { return loop_; }

  /// The pairs that may touch one place, by the tags that hold. They include each store with itself.
  std::vector<AccessPair> conflicts();
  /// Those that LLVM takes to lie apart for their types alone. LLVM only moves a load from a fixed address
  /// earlier, which is right, but a nest hint may move a store ahead of it.
  std::vector<AccessPair> apartByTypeAlone(bool withFixedLoads = false);

private:
  [[nodiscard]] llvm::MemoryLocation placeOf(llvm::Instruction &access) const;
  bool areFieldsOfOneArray(AccessPair pair);

  llvm::Loop &loop_;
  llvm::BasicAAResult basic_;
  llvm::ScopedNoAliasAAResult scoped_;
  llvm::TypeBasedAAResult typed_{false};
  llvm::AAResults aliases_;
  llvm::SmallPtrSet<const llvm::Metadata *, 8> declaredScopes_;
};

} // namespace looptune
