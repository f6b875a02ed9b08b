#pragma once

#include "daemon/worker/child.h"
#include "daemon/worker/run/program.h"

namespace looptune {

/// Serves Load, Prepare, FindSize, Check and Race for one program. At its first request it links the program
/// and closes the sandbox, so it must run in a process of its own.
Handler serveBench(const Program &program);

/// Reads the files that a bench needs, once for the process. A worker must, before it gives up its files.
void loadWhatBenchesNeed();

} // namespace looptune
