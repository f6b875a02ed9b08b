#pragma once

#include <llvm/ADT/SetVector.h>

namespace llvm {
class Instruction;
class Loop;
class Module;
class PHINode;
class Value;
} // namespace llvm

namespace looptune {

using Instructions = llvm::SetVector<llvm::Instruction *>;

/// The loop's instructions from which one iteration computes `value`, itself and header phis included.
Instructions sourcesOf(llvm::Value &value, const llvm::Loop &loop);

/// The instructions that lead from a header phi to its own next value. Empty if it does not feed itself.
Instructions cycleOf(llvm::PHINode &phi, const llvm::Loop &loop);

/// Whether some loop branches on the elements that it loads. Code generation may turn a select into a branch.
bool branchesOnData(llvm::Module &module, bool countSelects);

/// Whether some loop takes an address from the elements that it loads.
bool indexesByData(llvm::Module &module);

} // namespace looptune
