#pragma once

#include "passes/hint/listing.h"

#include <llvm/IR/PassManager.h>

namespace looptune {

/// At the start of the pipeline, in a marked module: keeps the plan's short loops from being unrolled away.
void keepRolled(llvm::Module &module, const RecordingPlan &plan);

/// After simplification: lifts the plan's hot nests, writes them out, and makes the program offer some of
/// their calls to the runtime. The nests themselves still run as they did. Adds the sites to `listing`.
void addRecording(llvm::Module &module, llvm::FunctionAnalysisManager &analyses, const RecordingPlan &plan,
                  Listing &listing);

} // namespace looptune
