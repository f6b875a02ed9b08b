#include "passes/ir/rust.h"

#include "passes/ir/catalog.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Function.h>

using namespace llvm;

namespace looptune {

bool isOfRustLibrary(const DIScope &scope) {
  const std::string path = pathOf(scope);
  return path.starts_with("/rust/deps/") ||
         any_of(std::array{"/library/core/src/", "/library/alloc/src/", "/library/std/src/"},
                [&](StringRef part) { return StringRef(path).contains(part); });
}

const DILocation *usersLocation(const DILocation *location) {
  for (const DILocation *at = location; at; at = at->getInlinedAt())
    if (!isOfRustLibrary(*at->getScope()))
      return at;
  return location;
}

const DILocation *usersStartOf(const Loop &loop) {
  // Under LTO rustc has rotated a library's loops already, which leaves the `for` at the latch.
  const BasicBlock *latch = loop.getLoopLatch();
  if (latch && !loop.getLoopID() && loop.isLoopExiting(latch) && isRust(*latch->getModule()))
    if (const DILocation *place = usersLocation(latch->getTerminator()->getDebugLoc());
        place && place->getLine() > 0)
      return place;
  return usersLocation(loop.getStartLoc());
}

bool isRustClosure(const Function &function) {
  return function.getSubprogram() && function.getSubprogram()->getName().starts_with("{closure#");
}

} // namespace looptune
