// A nest that calls a function of another file can be replayed only with a copy of it. That file is compiled
// first and *lends* its functions as bitcode, and the nest's file *borrows* those that it needs.
#pragma once

#include "passes/formats/listing.h"
#include "passes/ir/llvm_fwd.h"

namespace looptune {

/// Writes the module's functions to `file`, and gives its statics the symbols by which that bitcode names
/// them.
void lend(llvm::Module &module, const std::string &file);

/// Adds the functions that the plan offers and the module lacks. Nothing calls them, and they get no code.
void borrow(llvm::Module &module, const RecordingPlan &plan);

/// The module's own body for a symbol, or else a borrowed one. Null if it has neither.
llvm::Function *bodyOf(const llvm::Module &module, llvm::StringRef symbol);
/// The name in the source of a function that may be borrowed.
std::string plainName(llvm::StringRef symbol);

/// Replaces each ifunc by a declaration, in a clone that has only some of a module's definitions.
void declareIfuncs(llvm::Module &module);

} // namespace looptune
