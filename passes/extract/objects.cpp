#include "passes/extract/objects.h"

#include "passes/extract/trace.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

void report(IRBuilder<> &ir, Value *address, Value *size, bool isSet) {
  callHook(ir, trace_symbols::object,
           {ir.CreateAddrSpaceCast(address, ir.getPtrTy()), size, ir.getInt32(isSet ? 1 : 0)});
}

void probeLocal(AllocaInst &local) {
  constexpr std::uint64_t gap = 64;
  IRBuilder<> ir(&local);
  const TypeSize each = local.getDataLayout().getTypeAllocSize(local.getAllocatedType());
  Value *size = ir.CreateMul(ir.CreateZExtOrTrunc(local.getArraySize(), ir.getInt64Ty()),
                             ir.getInt64(each.getKnownMinValue()));
  local.setAllocatedType(ir.getInt8Ty());
  local.setOperand(0, ir.CreateAdd(size, ir.getInt64(gap)));
  ir.SetInsertPoint(local.getNextNode());
  report(ir, &local, size, false);
}

/// Promoting a variable to a register leaves `undef` in a phi for each path that does not set it.
void replaceUndefined(PHINode &phi) {
  Type *type = phi.getType();
  if ((!type->isIntegerTy() && !type->isFloatingPointTy()) ||
      none_of(phi.incoming_values(), IsaPred<UndefValue>))
    return;
  Function &function = *phi.getFunction();
  IRBuilder<> ir(&function.getEntryBlock().front());
  Value *byte = ir.CreateLoad(ir.getInt8Ty(),
                              function.getParent()->getOrInsertGlobal(trace_symbols::junk, ir.getInt8Ty()));
  Value *junk = type->isIntegerTy() ? ir.CreateZExtOrTrunc(byte, type) : ir.CreateUIToFP(byte, type);
  for (Use &incoming : phi.incoming_values())
    if (isa<UndefValue>(incoming))
      incoming.set(junk);
}

} // namespace

void probeObjects(Function &function) {
  if (function.isDeclaration())
    return;
  for (Instruction *instruction : to_vector(make_pointer_range(instructions(function)))) {
    if (auto *local = dyn_cast<AllocaInst>(instruction))
      probeLocal(*local);
    else if (auto *phi = dyn_cast<PHINode>(instruction))
      replaceUndefined(*phi);
  }
  const DataLayout &layout = function.getDataLayout();
  IRBuilder<> ir(&function.getEntryBlock().front());
  for (Argument &argument : function.args())
    if (argument.hasByValAttr())
      report(ir, &argument, ir.getInt64(layout.getTypeAllocSize(argument.getParamByValType())), true);
  for (GlobalVariable &global : function.getParent()->globals())
    if (function.use_empty() && !global.use_empty() && global.getValueType()->isSized())
      report(ir, &global, ir.getInt64(layout.getTypeAllocSize(global.getValueType())), true);
}

} // namespace looptune
