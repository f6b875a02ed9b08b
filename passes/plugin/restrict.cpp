#include "passes/plugin/restrict.h"

#include "passes/catalog.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

/// The parameters that an address comes from.
struct Roots {
  explicit Roots(Value &address) {
    SetVector<Value *> values;
    values.insert(&address);
    for (std::size_t next = 0; next < values.size(); ++next) {
      if (auto *parameter = dyn_cast<Argument>(values[next]); parameter && !parameter->hasNoAliasAttr())
        parameters.insert(parameter);
      auto *instruction = dyn_cast<Instruction>(values[next]);
      Value *slot = isa<LoadInst>(values[next]) ? dyn_cast<AllocaInst>(instruction->getOperand(0)) : nullptr;
      if (slot) {
        for (User *user : slot->users())
          if (isa<StoreInst>(user))
            values.insert(user->getOperand(0));
      } else if (instruction) {
        indirect |= isa<LoadInst, CallBase>(instruction);
        for (Value *operand : instruction->operand_values())
          if (operand->getType()->isPointerTy())
            values.insert(operand);
      }
    }
  }

  SetVector<Argument *> parameters;
  /// It is loaded through one, as a vector's data is.
  bool indirect = false;
};

} // namespace

SetVector<Argument *> restrictableIn(const Loop &loop) {
  SetVector<Argument *> stored;
  SetVector<Argument *> used;
  bool indirect = false;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block)
      if (Value *address = getLoadStorePointerOperand(&instruction)) {
        const Roots roots(*address);
        used.insert_range(roots.parameters);
        if (isa<StoreInst>(instruction)) {
          stored.insert_range(roots.parameters);
          indirect |= roots.indirect;
        }
      }
  // No parameter stands for an array that is reached indirectly, but each can say that it is no part of one.
  return indirect ? used : stored;
}

void assumeRestrict(Module &module, ArrayRef<Mark> marks) {
  for (Function &function : module)
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      if (is_contained(marks, key))
        for (Argument *parameter : restrictableIn(loop))
          parameter->addAttr(Attribute::NoAlias);
    });
}

} // namespace looptune
