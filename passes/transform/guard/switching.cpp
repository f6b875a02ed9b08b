#include "passes/transform/guard/switching.h"

#include "passes/formats/switching.h"

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

CallInst *callRuntime(IRBuilder<> &ir, const char *symbol, Type *result, ArrayRef<Value *> arguments) {
  const auto types = map_to_vector(arguments, [](const Value *each) { return each->getType(); });
  CallInst *call = ir.CreateCall(
      ir.GetInsertBlock()->getModule()->getOrInsertFunction(symbol, FunctionType::get(result, types, false)),
      arguments);
  // The clock must hide nothing from the guards, which go by the loads that come before the nest.
  for (const auto kind : {Attribute::NoUnwind, Attribute::WillReturn, Attribute::NoFree, Attribute::NoSync})
    call->addFnAttr(kind);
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
  SmallVector<BasicBlock *> exits;
  nest.getUniqueExitBlocks(exits);
  for (BasicBlock *exit : exits) {
    ir.SetInsertPoint(exit->getFirstInsertionPt());
    callRuntime(ir, switching::leaveSymbol, ir.getVoidTy(), {start, place});
  }
}

void requireArm(const NestCopy &copy, unsigned arm) {
  IRBuilder<> ir(copy.endOf(NestCopy::Entry));
  CallInst *current = callRuntime(ir, switching::armSymbol, ir.getInt32Ty(), {});
  current->setOnlyReadsMemory();
  copy.require(NestCopy::Entry, ir.CreateICmpEQ(current, ir.getInt32(arm)));
}

} // namespace looptune
