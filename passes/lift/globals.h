// Recorded memory is replayed at its own addresses, and may point into globals. So a lifted nest must find
// each global where the recorded process had it. While it is optimised it has a stand-in for each, with all
// that was known of the original. Afterwards, the stand-in gives way to the address that the nest's entry
// puts in a slot.
#pragma once

#include <llvm/Transforms/Utils/ValueMapper.h>

namespace looptune {

/// Puts stand-ins in the place of the copies of `program`'s globals. Returns each original with its slot.
std::vector<std::pair<llvm::GlobalValue *, llvm::GlobalVariable *>>
detachGlobals(llvm::Module &program, llvm::ValueToValueMapTy &copies, std::uint64_t site);

/// Does nothing to a module that was not lifted.
void bindGlobals(llvm::Module &lifted);

} // namespace looptune
