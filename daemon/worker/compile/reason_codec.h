#pragma once

#include "looptune/worker/worker.pb.h"
#include "passes/summary/reasons.h"

namespace looptune {

v1::Reason encodeReason(const Reason &reason);
wire::Work encodeWork(const IterationWork &work);

/// As v1::FunctionReport::layout.
std::string digestOfLayout(const llvm::Function &entry);

} // namespace looptune
