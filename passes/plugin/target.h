#pragma once

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Describes what a module is compiled for, in the form of LockEntry::target. A build does not apply a hint
/// that was timed under different options.
class BuildTarget {
public:
  /// `level` is as in `O3`, and `pipeline` is the text of the passes that optimise loops, if it is known.
  /// `replaced` is the compiler from which the file was handed over, if it was.
  BuildTarget(llvm::Module &module, llvm::FunctionAnalysisManager &analyses, std::string level,
              llvm::StringRef pipeline, const std::string &replaced = "");

  [[nodiscard]] std::string of(const llvm::Function &function) const;

private:
  std::string level_;
  std::string handOver_;
  /// The options that hold for the whole module, each preceded by a space.
  std::string options_;
};

} // namespace looptune
