#include "passes/transform/lowering/lowering.h"

#include "passes/ir/features.h"
#include "support/target/target.h"

#include <llvm/IR/Function.h>

namespace looptune {

bool lowerVectors(llvm::Function &function) {
  if (!function.hasFnAttribute(lowerAttribute))
    return false;
  function.removeFnAttr(lowerAttribute);
  if (hasFeature(function, hostTarget.features.masks))
    return false;
  // The first level above the baseline has registers twice as wide, and shuffles by a vector of indices.
  const bool isWide = hasFeature(function, hostTarget.levels.front().mark);
  if (isWide)
    expandCompressions(function);
  splitMasks(function, hostTarget.widestPortableVector * (isWide ? 2 : 1));
  return true;
}

} // namespace looptune
