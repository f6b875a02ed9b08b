#pragma once

#include <llvm/IR/PassManager.h>

#include <functional>

namespace looptune {

/// Wraps any callable as a pass.
template <typename Unit>
struct Step : llvm::PassInfoMixin<Step<Unit>> {
  using Body = std::function<void(Unit &, llvm::AnalysisManager<Unit> &)>;
  explicit Step(Body body) : body(std::move(body)) {}

  llvm::PreservedAnalyses run(Unit &unit, llvm::AnalysisManager<Unit> &analyses) const {
    body(unit, analyses);
    // Function steps change only metadata. Keeping the analyses keeps other loops' code as in a plain build.
    return std::is_same_v<Unit, llvm::Module> ? llvm::PreservedAnalyses::none()
                                              : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  Body body;
};

/// Adds the pass that `opt -passes=` names, from those that need no lock. False if none has this name.
bool addNamedPass(llvm::StringRef name, llvm::ModulePassManager &passes);

} // namespace looptune
