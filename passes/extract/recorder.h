#pragma once

#include "passes/formats/listing.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// Keeps the plan's short loops from being unrolled away. Runs on a marked module as the pipeline starts.
void keepRolled(llvm::Module &module, const RecordingPlan &plan);

/// Lifts the plan's hot nests, writes them out, and makes the program offer some of their calls to the
/// runtime. The nests themselves still run unchanged. Runs after simplification; adds the sites to `listing`.
void addRecording(llvm::Module &module, llvm::FunctionAnalysisManager &analyses, const RecordingPlan &plan,
                  Listing &listing);

} // namespace looptune
