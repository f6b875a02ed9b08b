#include "passes/transform/restrict.h"

#include "passes/ir/catalog.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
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
  /// Whether the address is loaded through a parameter, as a std::vector's data pointer is.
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
  // An indirectly reached array has no parameter, but `restrict` on each one used says that it is separate.
  return indirect ? used : stored;
}

void restrictStoredArrays(Function &function) {
  for (Instruction &instruction : instructions(function))
    if (auto *store = dyn_cast<StoreInst>(&instruction))
      if (const auto *array = dyn_cast<Argument>(getUnderlyingObjectAggressive(store->getPointerOperand())))
        function.addParamAttr(array->getArgNo(), Attribute::NoAlias);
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
