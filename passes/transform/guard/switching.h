// The code of a switching copy (passes/formats/switching.h). Its arms are cases (cases.h).
#pragma once

#include "passes/transform/region/nest_copy.h"

namespace looptune {

/// Has the runtime choose an arm before the nest, and time it. The nest must have dedicated exits.
void addClock(llvm::Loop &nest, unsigned slot);
/// The test comes before all others, so that no arm pays for those of another.
void requireArm(const NestCopy &copy, unsigned arm);

} // namespace looptune
