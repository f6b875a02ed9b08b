#pragma once

#include "daemon/worker/execute/workload.h"

namespace looptune {

/// Compares variants with the default code: on the workload under several seeds, on edge cases, and on
/// inputs that reach the branches which those did not. `codes`
/// holds the entry points of the request's variants.
wire::Checks checkVariants(const Runtime &runtime, const Workload &workload, const wire::Check &request,
                           const std::vector<void *> &codes);

} // namespace looptune
