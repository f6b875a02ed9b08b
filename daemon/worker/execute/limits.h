#pragma once

#include "daemon/worker/inputs/recipe.h"

#include <string_view>

namespace looptune {

/// Sets the limits and skips of a shortened kernel's loops, for the calls that follow.
void useLimits(const Recipe &recipe);

/// The address of the limits or of the skips if this is their symbol, or else null.
void *findLimits(std::string_view name);

} // namespace looptune
