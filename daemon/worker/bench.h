#pragma once

#include "daemon/worker/compile/compiler.h"
#include "daemon/worker/execute/program.h"
#include "daemon/worker/sandbox/child.h"

namespace looptune {

/// Gathers what the bench needs from the compiler's three products. The result points into the compiler.
Program makeProgram(const Submission &submission, const Compiler &compiler, const wire::Built &baseline,
                    const wire::Built &traced, const wire::Built &data);

/// Serves Load, Prepare, FindSize, Check and Race for one program. At its first request it links the program
/// and closes the sandbox, so it must run in a process of its own.
Handler serveBench(const Program &program);

/// Reads the files that a bench needs, once per process. A worker must call it before it enters the sandbox.
void loadWhatBenchesNeed();

} // namespace looptune
