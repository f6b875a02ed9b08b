#include "passes/transform/guard/switching.h"

#include "passes/formats/switching.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

Value *addressOfArm(IRBuilder<> &ir) {
  constexpr const char *name = "looptune.arm";
  Module &module = *ir.GetInsertBlock()->getModule();
  return ir.CreateThreadLocalAddress(module.getOrInsertGlobal(name, ir.getInt64Ty(), [&] {
    return new GlobalVariable(module, ir.getInt64Ty(), false, GlobalValue::InternalLinkage, ir.getInt64(0),
                              name, nullptr, GlobalValue::GeneralDynamicTLSModel);
  }));
}

CallInst *callRuntime(IRBuilder<> &ir, const char *symbol, Type *result, ArrayRef<Value *> arguments) {
  const auto types = map_to_vector(arguments, [](const Value *each) { return each->getType(); });
  CallInst *call = ir.CreateCall(
      ir.GetInsertBlock()->getModule()->getOrInsertFunction(symbol, FunctionType::get(result, types, false)),
      arguments);
  call->setDoesNotThrow();
  call->setOnlyAccessesInaccessibleMemory();
  return call;
}

} // namespace

void addClock(Loop &nest, unsigned slot) {
  nest.getHeader()->getParent()->removeFnAttr(Attribute::Memory);
  IRBuilder<> ir(nest.getLoopPreheader()->getTerminator());
  Value *call = callRuntime(ir, switching::enterSymbol, StructType::get(ir.getInt64Ty(), ir.getInt64Ty()),
                            ir.getInt32(slot));
  Value *start = ir.CreateExtractValue(call, 0);
  Value *place = ir.CreateExtractValue(call, 1);
  ir.CreateStore(ir.CreateURem(place, ir.getInt64(switching::mostArms)), addressOfArm(ir));
  SmallVector<BasicBlock *> exits;
  nest.getUniqueExitBlocks(exits);
  for (BasicBlock *exit : exits) {
    ir.SetInsertPoint(exit->getFirstInsertionPt());
    callRuntime(ir, switching::leaveSymbol, ir.getVoidTy(), {start, place});
  }
}

void requireArm(const NestCopy &copy, unsigned arm) {
  IRBuilder<> ir(copy.endOf(NestCopy::Entry));
  copy.require(NestCopy::Entry,
               ir.CreateICmpEQ(ir.CreateLoad(ir.getInt64Ty(), addressOfArm(ir)), ir.getInt64(arm)));
}

} // namespace looptune
