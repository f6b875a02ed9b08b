// A region is always one loop. Sibling nests become one by being put into a loop that runs once:
//
//   for (i ...) a;                     do {                   has the guards of the first
//   for (j ...) b;           ==>         for (i ...) a;       keeps its other hints, as an enclosed loop
//                                        for (j ...) b;
//                                      } while (false);
//
// Every guard then works on it as on any nest, and then that loop is taken away again.
#pragma once

#include "passes/model/refusal.h"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/PassManager.h>

namespace looptune {

/// Encloses the loop and those after it, `count` in all. Returns the branch that ends the new loop, whose
/// first successor is its header. The loop's function has no valid analyses afterwards.
OrRefusal<llvm::BranchInst *> enclose(llvm::Loop &first, unsigned count,
                                      llvm::FunctionAnalysisManager &analyses);
bool endsEnclosure(const llvm::BranchInst &latch);
/// Takes the new loop away again.
void dissolve(llvm::BranchInst &latch, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
