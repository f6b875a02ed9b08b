#pragma once

#include "daemon/worker/inputs/recipe.h"

#include <string_view>

namespace looptune {

/// Sets the limits at which the loops of a shortened kernel stop, for the calls that follow.
void useLimits(const Recipe &recipe);

/// The address of those limits if this is their symbol, or else null.
void *findLimits(std::string_view name);

} // namespace looptune
