// A nest loads a bound or a base pointer again and again if one of its stores might change it:
//
//   for (i = 0; i < p->count; i++) p->bytes[i] += 1;
//
// If no store does, `p->count` and `p->bytes` are invariant: they have one value throughout, which can be
// computed before the nest. This analysis finds the integers and pointers for which that is so, and for
// which the computing is safe even if a store does change them. A guard must then test that none does.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/SetVector.h>

namespace looptune {

struct Reloads {
  /// A branch's invariant condition, and the value that it must have.
  using Conditions = std::vector<std::pair<llvm::Value *, bool>>;

  /// Loads, what is computed from them, and phis that merge loads of one place. Operands come first, except
  /// those that a phi takes from a back edge. A guard must also test that a phi's inputs are equal.
  llvm::SetVector<llvm::Instruction *> invariantIfNoAlias;
  /// Such a load may be made before the nest only if these hold, the outermost first.
  llvm::DenseMap<const llvm::Instruction *, Conditions> conditions;
  /// A load that the nest may never make. It can be made early if it shares a page with the byte at this
  /// offset from it, which is known to be readable unless it lies in the first page. A guard must test both.
  llvm::DenseMap<const llvm::Instruction *, std::int64_t> neighbours;
  /// A load that repeats an earlier one of the same iteration takes that one's value, and is not made again.
  llvm::DenseMap<const llvm::Instruction *, llvm::Instruction *> repeats;
};

/// Whether any iteration of the loop may store to an array that the load reads in any other.
bool mayChangeIn(const llvm::Loop &loop, const llvm::Instruction &load, llvm::AAResults &aliases);

/// The nest must be in simplified and LCSSA form.
Reloads findReloads(llvm::Loop &nest, const llvm::LoopInfo &loops, const llvm::DominatorTree &dominators,
                    llvm::AAResults &aliases);

} // namespace looptune
