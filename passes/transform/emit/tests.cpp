#include "passes/transform/emit/tests.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

using Op = Expression::Op;

/// For Op::NoRowBetween. A loop before the nest would outdate the analyses that are still needed, so this is
/// a function.
Function *defineRowTest(Function &caller) {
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
  Value *first = test->getArg(0);
  Value *step = test->getArg(1);
  Value *count = test->getArg(2);
  BasicBlock *entry = BasicBlock::Create(ir.getContext(), "", test);
  BasicBlock *body = BasicBlock::Create(ir.getContext(), "", test);
  BasicBlock *exit = BasicBlock::Create(ir.getContext(), "", test);
  ir.SetInsertPoint(entry);
  ir.CreateCondBr(ir.CreateIsNull(count), exit, body);

  ir.SetInsertPoint(body);
  PHINode *index = ir.CreatePHI(word, 2);
  PHINode *apart = ir.CreatePHI(ir.getInt1Ty(), 2);
  Value *row = ir.CreateFreeze(ir.CreatePtrToInt(
      ir.CreateAlignedLoad(ir.getPtrTy(), ir.CreatePtrAdd(first, ir.CreateMul(index, step)), Align(1)),
      word));
  Value *stillApart = ir.CreateAnd(
      apart, ir.CreateOr(ir.CreateICmpSLE(row, test->getArg(3)), ir.CreateICmpSGE(row, test->getArg(4))));
  Value *next = ir.CreateNUWAdd(index, ir.getInt64(1));
  index->addIncoming(ir.getInt64(0), entry);
  index->addIncoming(next, body);
  apart->addIncoming(ir.getTrue(), entry);
  apart->addIncoming(stillApart, body);
  ir.CreateCondBr(ir.CreateICmpEQ(next, count), exit, body);

  ir.SetInsertPoint(exit);
  PHINode *result = ir.CreatePHI(ir.getInt1Ty(), 2);
  result->addIncoming(ir.getFalse(), entry);
  result->addIncoming(stillApart, body);
  ir.CreateRet(result);
  return test;
}

} // namespace

Value *TestWriter::frozen(Value *value) {
  return isa<ConstantInt>(value) ? value : ir_.CreateFreeze(value);
}

Value *TestWriter::write(const SCEV *value) {
  Value *&known = written_[value];
  return known ? known
               : known = frozen(expander_.expandCodeFor(value, value->getType(), ir_.GetInsertPoint()));
}

Value *TestWriter::write(const Expression &expression) {
  if (Value *known = written_.lookup(&expression.node()))
    return known;
  Value *value = writeNew(expression.node());
  kept_.push_back(expression);
  return written_[&expression.node()] = value;
}

Value *TestWriter::writeNew(const Expression::Node &node) {
  auto operands = to_vector(map_range(node.operands, [&](const Expression &each) { return write(each); }));
  const auto overflows = [&](Intrinsic::ID operation) {
    return ir_.CreateExtractValue(ir_.CreateBinaryIntrinsic(operation, operands[0], operands[1]), 1);
  };
  switch (node.op) {
  case Op::Number:
    return ir_.getInt64(node.number);
  case Op::Signed:
  case Op::Unsigned:
    return node.scev->getType()->isPointerTy()
               ? ir_.CreatePtrToInt(write(node.scev), ir_.getInt64Ty())
               : ir_.CreateIntCast(write(node.scev), ir_.getInt64Ty(), node.op == Op::Signed);
  case Op::Add:
    return ir_.CreateAdd(operands[0], operands[1]);
  case Op::Subtract:
    return ir_.CreateSub(operands[0], operands[1]);
  case Op::Multiply:
    return ir_.CreateMul(operands[0], operands[1]);
  case Op::Min:
    return ir_.CreateBinaryIntrinsic(Intrinsic::smin, operands[0], operands[1]);
  case Op::Max:
    return ir_.CreateBinaryIntrinsic(Intrinsic::smax, operands[0], operands[1]);
  case Op::Divide:
    return ir_.CreateSDiv(operands[0], operands[1]);
  case Op::DivideUnsigned:
    return ir_.CreateUDiv(operands[0], operands[1]);
  case Op::Shift:
    return ir_.CreateAShr(operands[0], operands[1]);
  case Op::Remainder:
    return ir_.CreateSRem(operands[0], operands[1]);
  case Op::Choose:
    return ir_.CreateSelect(operands[0], operands[1], operands[2]);
  case Op::Truth:
    return ir_.getInt1(node.number != 0);
  case Op::Flag:
    return frozen(node.flag);
  case Op::Assumption:
    return ir_.CreateNot(frozen(expander_.expandCodeForPredicate(node.assumption, &*ir_.GetInsertPoint())));
  case Op::Equal:
    return ir_.CreateICmpEQ(operands[0], operands[1]);
  case Op::AtMost:
    return ir_.CreateICmpSLE(operands[0], operands[1]);
  case Op::AtMostUnsigned:
    return ir_.CreateICmpULE(operands[0], operands[1]);
  case Op::SumOverflows:
    return overflows(Intrinsic::sadd_with_overflow);
  case Op::ProductOverflows:
    return overflows(Intrinsic::smul_with_overflow);
  case Op::And:
    return ir_.CreateAnd(operands[0], operands[1]);
  case Op::Or:
    return ir_.CreateOr(operands[0], operands[1]);
  case Op::Not:
    return ir_.CreateNot(operands[0]);
  case Op::Named:
    return operands[0];
  case Op::NoRowBetween:
    operands.insert(operands.begin(), write(node.scev));
    return ir_.CreateCall(defineRowTest(*ir_.GetInsertBlock()->getParent()), operands);
  }
  llvm_unreachable("every operation is a case");
}

} // namespace looptune
