#include "passes/transform/nest/rows.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

/// A loop before the nest would outdate the analyses that its plan is made from, so this is a function.
Function *defineTest(Function &caller) {
  IRBuilder<> ir(caller.getContext());
  Type *word = ir.getInt64Ty();
  Function *test =
      Function::Create(FunctionType::get(ir.getInt1Ty(), {ir.getPtrTy(), word, word, word, word}, false),
                       GlobalValue::InternalLinkage, "looptune.rows", caller.getParent());
  test->setMemoryEffects(MemoryEffects::argMemOnly(ModRefInfo::Ref));
  test->setDoesNotThrow();
  test->setWillReturn();
  for (const char *name : {"target-cpu", "target-features", "tune-cpu"})
    if (caller.hasFnAttribute(name))
      test->addFnAttr(caller.getFnAttribute(name));
  const Table table{test->getArg(0), test->getArg(1), test->getArg(2)};
  BasicBlock *entry = BasicBlock::Create(ir.getContext(), "", test);
  BasicBlock *body = BasicBlock::Create(ir.getContext(), "", test);
  BasicBlock *exit = BasicBlock::Create(ir.getContext(), "", test);
  ir.SetInsertPoint(entry);
  ir.CreateCondBr(ir.CreateIsNull(table.count), exit, body);

  ir.SetInsertPoint(body);
  PHINode *index = ir.CreatePHI(word, 2);
  PHINode *apart = ir.CreatePHI(ir.getInt1Ty(), 2);
  Value *row = ir.CreateFreeze(ir.CreatePtrToInt(
      ir.CreateAlignedLoad(ir.getPtrTy(), ir.CreatePtrAdd(table.first, ir.CreateMul(index, table.step)),
                           Align(1)),
      word));
  Value *stillApart = ir.CreateAnd(
      apart, ir.CreateOr(ir.CreateICmpSLE(row, test->getArg(3)), ir.CreateICmpSGE(row, test->getArg(4))));
  Value *next = ir.CreateNUWAdd(index, ir.getInt64(1));
  index->addIncoming(ir.getInt64(0), entry);
  index->addIncoming(next, body);
  apart->addIncoming(ir.getTrue(), entry);
  apart->addIncoming(stillApart, body);
  ir.CreateCondBr(ir.CreateICmpEQ(next, table.count), exit, body);

  ir.SetInsertPoint(exit);
  PHINode *result = ir.CreatePHI(ir.getInt1Ty(), 2);
  result->addIncoming(ir.getFalse(), entry);
  result->addIncoming(stillApart, body);
  ir.CreateRet(result);
  return test;
}

} // namespace

Value *hasNoRowBetween(IRBuilderBase &ir, const Table &table, Value *low, Value *high, Value *valid) {
  return ir.CreateCall(
      defineTest(*ir.GetInsertBlock()->getParent()),
      {table.first, table.step, ir.CreateSelect(valid, table.count, ir.getInt64(0)), low, high});
}

} // namespace looptune
