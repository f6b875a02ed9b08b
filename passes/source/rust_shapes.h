#pragma once

#include "passes/source/shape.h"

namespace looptune {

/// If the type is one of Rust's slices or a `Vec`, leaves the shape a pointer that has its owner's name, and
/// a `length`. The shape has the fields that the debug information lists.
void describeRustSequence(Shape &shape, const llvm::DICompositeType &type, Shapes &shapes);

} // namespace looptune
