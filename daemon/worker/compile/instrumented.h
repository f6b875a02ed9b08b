#pragma once

#include "daemon/worker/compile/submission.h"

namespace looptune {

/// Turns an unoptimised kernel into the code that a Tracer observes, and notes in `built` what the bench must
/// know of it. `ids` and `recorded` are those of instrumentForTrace.
void instrumentKernel(llvm::Module &kernel, const Pipeline &pipeline, const std::map<LoopKey, unsigned> &ids,
                      bool recorded, wire::Built &built);

/// The places of the conditions that `entry` reaches, in an order that does not depend on their lines.
std::vector<v1::Place> conditionsOf(const llvm::Function &entry);

} // namespace looptune
