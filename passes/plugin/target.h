#pragma once

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Names what a module is compiled for, as LockEntry::target. A hint that was timed under other options
/// than a build's is not applied to it.
class BuildTarget {
public:
  /// `level` is as in `O3`, and `pipeline` is the text of the passes that optimise loops, if it is known.
  BuildTarget(llvm::Module &module, llvm::FunctionAnalysisManager &analyses, std::string level,
              llvm::StringRef pipeline);

  [[nodiscard]] std::string of(const llvm::Function &function) const;

private:
  std::string level_;
  /// Those that hold for the whole module, each after a space.
  std::string options_;
};

} // namespace looptune
