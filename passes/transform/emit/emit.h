// The last step, which changes the IR. It cannot fail. The plan must be of the function as it is, and all
// analyses of the function are invalid afterwards.
#pragma once

#include "passes/transform/plan/band.h"
#include "passes/transform/plan/early_exit.h"
#include "passes/transform/plan/groups.h"
#include "passes/transform/plan/split.h"

namespace looptune {

void emit(const BandPlan &plan, llvm::FunctionAnalysisManager &analyses);
/// This one keeps the function's loops and their analyses.
void emit(const AccumulatorsPlan &plan, llvm::FunctionAnalysisManager &analyses);
void emit(const SplitPlan &plan, llvm::FunctionAnalysisManager &analyses);
void emit(const GroupsPlan &plan, llvm::FunctionAnalysisManager &analyses);
void emit(const EarlyExitPlan &plan, llvm::FunctionAnalysisManager &analyses);

} // namespace looptune
