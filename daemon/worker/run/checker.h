#pragma once

#include "daemon/worker/run/workload.h"

namespace looptune {

/// Compares variants with the default code: on the workload under several seeds, then at the edges. `codes`
/// are the entries of the request's subjects.
wire::Checks checkVariants(const Runtime &runtime, const Workload &workload, const wire::Check &request,
                           const std::vector<void *> &codes);

} // namespace looptune
