#include "passes/ir/rust.h"

#include "passes/ir/catalog.h"

#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Instructions.h>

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

bool isOnlyForDebugger(const Instruction &instruction) {
  const auto isOnlyFilled = [](const auto &self, const Value &address) -> bool {
    return all_of(address.uses(), [&](const Use &use) {
      return isa<StoreInst>(use.getUser())
                 ? use.getOperandNo() == 1
                 : isa<GetElementPtrInst>(use.getUser()) && self(self, *use.getUser());
    });
  };
  const Value *address = isa<StoreInst>(instruction) ? instruction.getOperand(1) : &instruction;
  if (const Value *slot = address->stripInBoundsConstantOffsets(); isa<AllocaInst>(slot))
    return isOnlyFilled(isOnlyFilled, *slot);
  // A bool is widened before it is stored.
  return isa<CastInst>(instruction) && !instruction.use_empty() &&
         all_of(instruction.users(), [](const User *user) {
           return isa<StoreInst>(user) && isOnlyForDebugger(*cast<Instruction>(user));
         });
}

bool isRustClosure(const Function &function) {
  return function.getSubprogram() && function.getSubprogram()->getName().starts_with("{closure#");
}

} // namespace looptune
