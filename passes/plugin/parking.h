// A hint about unrolling acts between inlinings, where it decides what is inlined, folded and vectorised
// around its loop. Where that could change a result, the hint is *parked*: taken off until just before the
// vectoriser. Every copy of the loop is then inlined and simplified as in a plain build, and can be judged by
// itself.
#pragma once

#include "passes/ir/pipeline.h"
#include "passes/plugin/notes.h"
#include "passes/plugin/tag.h"

namespace looptune {

void park(llvm::Loop &loop, Tag tag);
/// Puts a parked hint back on its loop. Any other loop is left as it is.
void unpark(llvm::Loop &loop);

/// Parks the exact hints that must wait. If link-time optimisation is to come, that is all of them.
void parkRiskyHints(llvm::Module &module, llvm::FunctionAnalysisManager &analyses,
                    const PipelineOptions &pipeline, bool links);

/// Where the first unroller may remove a hinted loop, the code that is left must still raise no new flag.
void quietenIfUnrolledEarly(const llvm::Loop &loop, llvm::ScalarEvolution &evolution);

/// Notes a copy whose parked hint would have mattered to the first unroller.
void noteEarlyUnrolling(const llvm::Loop &loop, llvm::ScalarEvolution &evolution, Notes &notes);

} // namespace looptune
