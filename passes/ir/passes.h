#pragma once

#include <llvm/Analysis/CallGraph.h>
#include <llvm/Analysis/LazyCallGraph.h>
#include <llvm/IR/PassManager.h>

#include <functional>

namespace looptune {

/// Wraps any callable as a pass.
template <typename Unit>
struct PassOf : llvm::PassInfoMixin<PassOf<Unit>> {
  using Body = std::function<void(Unit &, llvm::AnalysisManager<Unit> &)>;
  explicit PassOf(Body body) : body(std::move(body)) {}

  llvm::PreservedAnalyses run(Unit &unit, llvm::AnalysisManager<Unit> &analyses) const {
    body(unit, analyses);
    // Function passes change only metadata. Keeping the analyses keeps other loops' code as in a plain build.
    return std::is_same_v<Unit, llvm::Module> ? llvm::PreservedAnalyses::none()
                                              : llvm::PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }

  Body body;
};

/// A module pass that invalidates the analyses of the functions that it changes, and keeps all others.
struct FunctionsPass : llvm::PassInfoMixin<FunctionsPass> {
  using Body = std::function<void(llvm::Module &, llvm::FunctionAnalysisManager &)>;
  explicit FunctionsPass(Body body) : body(std::move(body)) {}

  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &analyses) const {
    body(module, analyses.getResult<llvm::FunctionAnalysisManagerModuleProxy>(module).getManager());
    llvm::PreservedAnalyses preserved = llvm::PreservedAnalyses::all();
    preserved.abandon<llvm::LazyCallGraphAnalysis>();
    preserved.abandon<llvm::CallGraphAnalysis>();
    return preserved;
  }
  static bool isRequired() { return true; }

  Body body;
};

} // namespace looptune
