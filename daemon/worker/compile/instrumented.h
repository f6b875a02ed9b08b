#pragma once

#include "daemon/worker/compile/submission.h"

namespace looptune {

/// Turns an unoptimised kernel into the code that a Tracer observes, and notes in `built` what the bench must
/// know of it. `ids` and `typedStores` are those of instrumentForTrace.
void instrumentKernel(llvm::Module &kernel, const Pipeline &pipeline, const std::map<LoopKey, unsigned> &ids,
                      bool typedStores, wire::Built &built);

} // namespace looptune
