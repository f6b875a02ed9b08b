// An input in words.
#pragma once

#include "daemon/worker/run/guard.h"
#include "daemon/worker/run/input.h"
#include "looptune/v1/tuning.pb.h"

namespace looptune {

/// The scalars that a traced call read and the buffers that it touched.
v1::WorkloadReport reportInputs(const Input &input);

/// Those of the scalars that are integers, and so might be sizes.
std::vector<const Recipe::Plan *> integerScalars(const Input &input);

/// Which arguments the user could set so that the fault does not happen.
std::string helpWanted(const Input &input, const Fault &fault);

/// Every scalar, and every touched byte as it was before the call, in lines.
std::string dumpInput(const Input &input);

} // namespace looptune
