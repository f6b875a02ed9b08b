#pragma once

#include <llvm/IR/PassManager.h>

#include <functional>

namespace looptune {

/// Any function as a pass.
template <typename Unit>
struct Step : llvm::PassInfoMixin<Step<Unit>> {
  using Body = std::function<void(Unit &, llvm::AnalysisManager<Unit> &)>;
  explicit Step(Body body) : body(std::move(body)) {}

  llvm::PreservedAnalyses run(Unit &unit, llvm::AnalysisManager<Unit> &analyses) const {
    body(unit, analyses);
    // The steps on functions only change metadata, and must leave other loops' code as it would have been.
    return std::is_same_v<Unit, llvm::Module> ? llvm::PreservedAnalyses::none()
                                              : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  Body body;
};

/// The passes that need no lock, for `opt -passes=`. False if none has this name.
bool addNamedPass(llvm::StringRef name, llvm::ModulePassManager &passes);

} // namespace looptune
