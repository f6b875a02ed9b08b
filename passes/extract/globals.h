// Recorded memory is replayed at its original addresses and may point into globals, so a lifted nest must
// find each global where the recorded process had it. During optimisation each global is a stand-in with all
// that was known of the original. Afterwards the stand-in is replaced by a load from a slot, in which the
// nest's entry function stores the recorded address.
#pragma once

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

/// Replaces the copies of `program`'s globals by stand-ins. Returns each original with its slot.
std::vector<std::pair<llvm::GlobalValue *, llvm::GlobalVariable *>>
detachGlobals(llvm::Module &program, llvm::ValueToValueMapTy &copies, std::uint64_t site);

/// Replaces each stand-in by a load from its slot. Does nothing to a module that was not lifted.
void bindGlobals(llvm::Module &lifted);

} // namespace looptune
