#include "passes/pointer_use.h"

#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace looptune {

PointerUse::PointerUse(const Value &pointer) {
  derived_.insert(&pointer);
  for (std::size_t next = 0; next < derived_.size(); ++next)
    for (const User *user : derived_[next]->users())
      if (const auto *instruction = dyn_cast<Instruction>(user))
        follow(*derived_[next], *instruction);
}

void PointerUse::follow(const Value &value, const Instruction &user) {
  const Value *address = getLoadStorePointerOperand(&user);
  const auto *call = dyn_cast<CallBase>(&user);
  if (address == &value) {
    firstAccess = firstAccess ? firstAccess : &user;
  } else if (isa_and_nonnull<AllocaInst>(address)) {
    for (const User *reload : address->users())
      if (isa<LoadInst>(reload))
        derived_.insert(reload);
  } else if (isa<GetElementPtrInst>(user) ? user.getOperand(0) == &value
                                          : isa<PHINode, SelectInst, AddrSpaceCastInst, PtrToIntInst>(user)) {
    derived_.insert(&user);
  } else if (isa<ICmpInst>(user) || user.getOpcode() == Instruction::Sub) {
    if (const Value *other = user.getOperand(user.getOperand(0) == &value ? 1 : 0); !isa<Constant>(other))
      bounds.insert(other);
  } else if (call && call->getCalledFunction()) {
    for (const auto &[formal, actual] : zip(call->getCalledFunction()->args(), call->args()))
      if (actual == &value)
        derived_.insert(&formal);
  } else if (isa<ReturnInst>(user)) {
    for (const User *caller : user.getFunction()->users())
      if (isa<CallBase>(caller) &&
          any_of(caller->operands(), [&](const Value *given) { return derived_.contains(given); }))
        derived_.insert(caller);
  }
}

bool PointerUse::meets(const PointerUse &other) const {
  return any_of(bounds, [&](const Value *bound) { return other.derived_.contains(bound); });
}

} // namespace looptune
