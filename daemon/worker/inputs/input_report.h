// Describes an input for the user.
#pragma once

#include "daemon/worker/inputs/input.h"
#include "daemon/worker/sandbox/faults.h"

namespace looptune {

/// The scalars that a traced call read and the buffers that it touched.
v1::WorkloadReport reportInputs(const Input &input);

/// The numbers that a traced call read and that are no elements of arrays, and the lengths of ranges.
std::vector<const Recipe::Plan *> scalarsRead(const Input &input);

/// Returns the scalars that were read and are integers, and so might be sizes.
std::vector<const Recipe::Plan *> integerScalars(const Input &input);

/// Tells the user which arguments to set to avoid the fault.
std::string adviceFor(const Input &input, const Fault &fault);

/// Lists every scalar, and every touched byte as it was before the call.
std::string dumpInput(const Input &input);

} // namespace looptune
