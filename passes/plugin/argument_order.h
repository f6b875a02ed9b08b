#pragma once

#include "passes/plugin/handed_functions.h"

namespace looptune {

/// GCC evaluates arguments from the right, and clang from the left. Names a function that has a call such as
/// `point(next(), next())`, in which two arguments have effects; empty if none has. The IR must be
/// unoptimised.
std::string obstacleInArgumentOrder(const HandedFunctions &functions);

} // namespace looptune
