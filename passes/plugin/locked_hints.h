// A lock's hints go on at the start of the pipeline, as pragmas do. Each comes with a tag that says what it
// may assume, so that whatever runs the vectoriser, compiler or linker, can check it again without the lock.
#pragma once

#include "passes/hint/lock.h"

#include <llvm/IR/PassManager.h>

#include <map>

namespace llvm {
class LLVMContext;
class Loop;
} // namespace llvm

namespace looptune {

/// Says once for each module, on standard error, what was left out. It is no warning, for -Werror's sake.
struct Notes {
  void print(const std::string &file);

  /// As Listing::withheld.
  std::map<std::string, std::string> withheld;
};

/// `file` is the module's source as the lock has it, and `level` is as in `O3`.
void applyLock(llvm::Module &module, const Lock &lock, const std::string &file, llvm::StringRef level,
               Notes &notes);

/// Takes back each hint that would now assume more than its entry allows. `laterInlining` is for the compile
/// step of LTO, after which a call may turn into anything.
void recheckHints(llvm::Function &function, llvm::FunctionAnalysisManager &analyses, bool laterInlining,
                  Notes &notes);

/// Hides unroll-and-jam from a ThinLTO link that lacks the plugin, and would only warn. recheckHints undoes
/// it.
void parkJams(llvm::Function &function);

/// Whether the loop's hint, or that of a loop inside it, is from a lock.
bool hasLockedHint(const llvm::Loop &nest);

/// From now on, drops LLVM's complaints about hints from a lock. Nobody wrote those, and a hint that suits
/// the hot copies of a loop may well fail on a cold one.
void silenceLockedHints(llvm::LLVMContext &context);

} // namespace looptune
