#pragma once

#include "daemon/worker/run/sampler.h"

namespace looptune {

/// One version's code, linked at several places. Each run of Jit::codeOffsets copies covers every offset.
using Copies = std::vector<void *>;

/// Times the entrants in paired rounds, each in a new order, under Google Benchmark.
wire::Times runRace(const Runtime &runtime, const Workload &workload, Sampler &sampler,
                    const wire::Race &request, const std::vector<Copies> &entrants);

/// Lets Google Benchmark read the files that it wants, before the sandbox closes.
void prepareRaces();

} // namespace looptune
