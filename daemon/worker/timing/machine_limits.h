#pragma once

#include "looptune/worker/worker.pb.h"

namespace looptune {

/// Times loops that do nothing but multiply and add, divide, or pass through `bytes` of data, in the CPU's
/// widest vectors. Each figure is the best of several, since noise only slows them.
wire::Limits measureLimits(std::uint64_t bytes);

} // namespace looptune
