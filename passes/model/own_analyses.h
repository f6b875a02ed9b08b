#pragma once

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

namespace looptune {

/// Analyses apart from the pipeline's. Queries change what those have cached, and with that the code.
struct OwnAnalyses {
  explicit OwnAnalyses(llvm::Function &function)
      : libraryImpl(function.getParent()->getTargetTriple()), library(libraryImpl), assumptions(function),
        dominators(function), loops(dominators),
        evolution(function, library, assumptions, dominators, loops) {}

  llvm::TargetLibraryInfoImpl libraryImpl;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  llvm::ScalarEvolution evolution;
};

} // namespace looptune
