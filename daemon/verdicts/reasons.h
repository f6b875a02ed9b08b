// Why a loop gained nothing, and how near its function is to the machine's limits.
#pragma once

#include "daemon/measure/decision.h"

namespace looptune {

/// The model lists all that could hold the loop back. This keeps what the trials bear out, and adds what only
/// they show. The gravest comes first.
std::vector<v1::Reason> reasonsFor(const TuningContext &context, unsigned loop, Trials &trials);

/// How fast the default code computes, and passes through its data, on the first workload.
std::vector<v1::Rate> ratesOf(const TuningContext &context);

} // namespace looptune
