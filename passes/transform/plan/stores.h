// Accesses that a group makes in one piece although their lanes do not lie side by side.
#pragma once

#include "passes/model/dependences.h"
#include "passes/transform/plan/recipes.h"

namespace looptune {

/// Gives the body its interleaved and packed stores, and returns what they rest on. It also numbers the
/// fields that interleaved loads read.
Condition combineStores(const Model &function, const NestModel &model, DependenceTests &tests,
                        VectorBody &body);

} // namespace looptune
