#pragma once

#include "passes/ir/passes.h"

#include <llvm/IR/PassManager.h>

#include <functional>

namespace looptune {

/// Adds the pass that `opt -passes=` names, from those that need no lock. False if none has this name.
bool addNamedPass(llvm::StringRef name, llvm::ModulePassManager &passes);

} // namespace looptune
