#pragma once

#include "passes/shape.h"

namespace looptune {

/// Makes `shape` the descriptor that flang passes for an assumed-shape array: contiguous, with lower bounds
/// of 1. Its extents are the fields `size`, or `size1`, `size2` and so on.
void describeArray(Shape &shape, const Shape &element, unsigned rank, Shapes &shapes);

} // namespace looptune
