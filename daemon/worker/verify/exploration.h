// A hint that is tuned on one workload runs on all inputs. So the checks also explore, as a fuzzer does: they
// change one thing in an input, and where that takes a new branch, they go on from the changed input. For
//
//     if (!gains) for (int c = 0; c < channels; c++) fade[c] = ...;     // float fade[64]
//
// a null `gains` takes a new branch, and is dropped since 128 channels overrun `fade`. From there,
// `channels=1` gives an input on which the variants are compared.
#pragma once

#include "daemon/worker/verify/comparisons.h"
#include "support/deadline.h"

namespace looptune {

/// Explores from each of `starts` until nothing new turns up, or until a limit on cases or the deadline.
void explore(Comparisons &comparisons, const wire::Probes &probes, const wire::Check &request,
             const std::vector<Case> &starts, const Deadline &deadline);

} // namespace looptune
