#pragma once

#include "passes/plugin/handed_functions.h"

namespace looptune {

/// Why these functions cannot work with another compiler's code; empty if they can. Only the types on whose
/// passing all compilers agree may cross from one to the other. The module must have full debug information.
std::string obstacleAtBoundary(const HandedFunctions &functions);

} // namespace looptune
