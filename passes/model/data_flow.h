#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SetVector.h>

namespace looptune {

using Instructions = llvm::SetVector<llvm::Instruction *>;

/// The backward slice of `value` within one iteration, including `value` itself and the header phis.
Instructions sourcesOf(llvm::Value &value, const llvm::Loop &loop);

/// Adds all in the loop that is computed from the values, in this iteration or a later one.
void addUsers(Instructions &values, const llvm::Loop &loop);

bool isHeaderPhi(const llvm::Value *value, const llvm::Loop &loop);
/// What a phi of the loop's header is in the next iteration. The loop must have one latch.
llvm::Value *nextOf(const llvm::PHINode &phi, const llvm::Loop &loop);

/// The instructions that lead from a header phi to its own next value. Empty if it does not feed itself.
Instructions cycleOf(llvm::PHINode &phi, const llvm::Loop &loop);

/// Whether some loop branches on the elements that it loads. Code generation may turn a select into a branch.
bool branchesOnData(llvm::Module &module, bool countSelects);

/// Whether some loop computes an address from the elements that it loads.
bool indexesByData(llvm::Module &module);

/// Whether some alias scopes hold only within one iteration, as those of an inlined function's `restrict` do.
bool declaresScopes(const llvm::Loop &loop);

bool startsLoopAround(const llvm::BasicBlock *header, const llvm::BasicBlock *block,
                      const llvm::LoopInfo &loops);

/// Whether every path from `from` gets to `block` before it leaves the nest or repeats a loop around `block`.
bool alwaysFollows(const llvm::BasicBlock *from, const llvm::BasicBlock *block, const llvm::Loop &nest,
                   const llvm::LoopInfo &loops);

} // namespace looptune
