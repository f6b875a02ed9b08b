#pragma once

#include "support/strings.h"

namespace looptune {

/// The number of ranks that a command of srun, mpirun or mpiexec asks for; 0 if it names none. The words
/// after the program's name are the program's own.
unsigned ranksAskedBy(const Words &command);

} // namespace looptune
