#pragma once

#include "looptune/v1/hint.pb.h"
#include "passes/hint/hint.h"

namespace looptune {

v1::Hint encode(const Hint &hint);
/// Throws HintError for a node without a value or a tree that is too deep.
Hint decode(const v1::Hint &hint);
v1::Annotation annotate(const Hint &hint);

} // namespace looptune
