// A call that is too long to trace and time whole is shortened (passes/extract/shorten.h).
//
// The first trace gives up after some hundred million accesses. How far each loop has come by then says where
// to stop it. In a product of 1200 by 1200 matrices, that trace ends in row 47, so the kernel is opened again
// with a limit, and each timed call computes 32 rows from the whole of the other matrix.
#pragma once

#include "daemon/session/context.h"

namespace looptune {

/// Makes the workloads as TuningContext::prepare does, but shortens a long call if some of its iterations can
/// stand for the rest. The workload's notes then say so.
void prepareShortening(TuningContext &context, double secondsPerCall);

} // namespace looptune
