#pragma once

#include "daemon/worker/run/prepared_workload.h"
#include "daemon/worker/run/runtime.h"

namespace looptune {

/// One version's code, linked at several places. Each run of Jit::codeOffsets copies covers every offset.
using Copies = std::vector<void *>;

/// Times the entrants in paired rounds, each in a new order, under Google Benchmark.
wire::Times runRace(const Runtime &runtime, PreparedWorkload &workload, const wire::Race &request,
                    const std::vector<Copies> &entrants);

/// Lets Google Benchmark read the files that it wants, before the sandbox closes.
void prepareRaces();

} // namespace looptune
