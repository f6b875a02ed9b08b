// Which functions clang must compile so that one loop can have its hints, in a file of another compiler.
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SetVector.h>

namespace looptune {

struct HandedFunctions {
  /// Those that take the place of the other compiler's. That is the loop's own function, or its callers if
  /// the other compiler cannot be told to keep it whole, as for a lambda or an algorithm of the C++ library.
  llvm::SetVector<llvm::Function *> entries;
  /// The entries, and what clang may inline into them.
  llvm::SetVector<llvm::Function *> all;
};

/// Answers for the functions of one unoptimised module.
class HandedFunctionFinder {
public:
  /// `isGuessed` says whether a call through a pointer may get this function inlined.
  HandedFunctions find(llvm::Function &owner, llvm::function_ref<bool(const llvm::Function &)> isGuessed);

private:
  struct Call {
    llvm::Function *callee;
    bool inLoop;
    bool throughPointer;
  };
  const std::vector<Call> &callsIn(llvm::Function &function);

  std::map<const llvm::Function *, std::vector<Call>> calls_;
};

/// Makes the identity of each loop depend on all the code that would be handed over with it, so that no later
/// edit reaches clang before it is tuned again.
void tieLoopsToHandedCode(llvm::Module &module);

/// How code at the end of the file can name a static function or variable; empty if it cannot.
std::string nameAtEndOfFile(const llvm::GlobalValue &value);

/// The identifier in the function's definition, as in `run` for `Solver<float>::run(int)`.
std::string identifierOf(const llvm::Function &function);

bool isConstructorOrDestructor(const llvm::Function &function);

/// Whether it belongs to a lambda or another type without a name, which each compiler lays out in its own
/// way.
bool involvesUnnamedType(const llvm::Function &function);

} // namespace looptune
