#pragma once

#include "looptune/worker/worker.pb.h"

namespace looptune {

/// Whether the branch runs inside a loop that one of the request's variants changes.
bool isInHintedNest(const wire::Branch &branch, const wire::Check &request);

/// Adds those branches to `checks`, and to each result whether it took them. `taken` has a Trace::taken for
/// each.
void reportBranches(const wire::Probes &probes, const wire::Check &request,
                    const std::vector<std::vector<std::uint8_t>> &taken, wire::Checks &checks);

} // namespace looptune
