// flang leaves an assignment between array sections that may overlap to its runtime, which goes through a
// temporary array, an element at a time. There is no loop to take a hint, so one that runs once is put
// around the call, in a function of its own:
//
//   q(1:h, :) = q(n + 1:n + h, :)      ==>      do { _FortranAAssign(to, from); } while (never);
//
// guard(inline) on that loop copies the elements in place, in an order in which each is read before it is
// overwritten. A build gets such a loop only where its lock has an entry for it.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/IR/IRBuilder.h>

namespace looptune {

/// Gives that loop to each such assignment in the functions that are `wanted`. The module must be
/// unoptimised. No other loop's identity changes.
void wrapSectionCopies(llvm::Module &module,
                       llvm::function_ref<bool(const llvm::Function &)> wanted = nullptr);

/// The call, if it is such a loop.
llvm::CallInst *sectionCopyIn(const llvm::Loop &loop);

/// Puts loops in the call's place. They are right only if the result holds, which `before` computes. Nothing
/// may be stored between there and the call.
llvm::Value *spellOutSectionCopy(llvm::CallInst &call, llvm::IRBuilder<> &before);

/// For a trace, which cannot see into the runtime: the loop of each assignment runs once for each element.
void exposeSectionCopies(llvm::Module &module);

} // namespace looptune
