#pragma once

namespace llvm {
class LLVMContext;
}

namespace looptune {

/// From now on, drops LLVM's complaints about hints from a lock. Nobody wrote those, and a hint that suits
/// the hot copies of a loop may well fail on a cold one.
void silenceLockedHints(llvm::LLVMContext &context);

} // namespace looptune
