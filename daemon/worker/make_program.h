#pragma once

#include "daemon/worker/compiler.h"
#include "daemon/worker/run/program.h"

namespace looptune {

/// Gathers what the bench needs from the compiler's three products. It refers to the compiler's signature.
Program makeProgram(const Submission &submission, const Compiler &compiler, const wire::Built &baseline,
                    const wire::Built &traced, const wire::Built &data);

} // namespace looptune
