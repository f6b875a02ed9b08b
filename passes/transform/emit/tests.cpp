#include "passes/transform/emit/tests.h"

#include "passes/ir/metadata.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

using Op = Expression::Op;

/// Calls a function that folds the elements of an array, which starts at the first operand and has a step and
/// a count. It gives 0 for none. A loop in place would outdate the analyses that are still needed.
Value *foldElements(IRBuilder<> &caller, ArrayRef<Value *> operands, Type *element, Constant *start,
                    function_ref<Value *(IRBuilder<> &, Value *, Value *, Function &)> combine) {
  const Function &owner = *caller.GetInsertBlock()->getParent();
  IRBuilder<> ir(owner.getContext());
  Function *fold = Function::Create(
      FunctionType::get(start->getType(), to_vector(map_range(operands, std::mem_fn(&Value::getType))),
                        false),
      GlobalValue::InternalLinkage, "looptune.elements", caller.GetInsertBlock()->getModule());
  fold->setMemoryEffects(MemoryEffects::argMemOnly(ModRefInfo::Ref));
  fold->setDoesNotThrow();
  fold->setWillReturn();
  for (const char *name : {"target-cpu", "target-features", "tune-cpu"})
    if (owner.hasFnAttribute(name))
      fold->addFnAttr(owner.getFnAttribute(name));
  Value *step = isa<Constant>(operands[1]) ? operands[1] : fold->getArg(1);
  Value *count = fold->getArg(2);
  BasicBlock *entry = BasicBlock::Create(ir.getContext(), "", fold);
  BasicBlock *body = BasicBlock::Create(ir.getContext(), "", fold);
  BasicBlock *exit = BasicBlock::Create(ir.getContext(), "", fold);
  ir.SetInsertPoint(entry);
  ir.CreateCondBr(ir.CreateIsNull(count), exit, body);

  ir.SetInsertPoint(body);
  PHINode *index = ir.CreatePHI(ir.getInt64Ty(), 2);
  PHINode *sofar = ir.CreatePHI(start->getType(), 2);
  Value *folded =
      combine(ir, sofar,
              ir.CreateFreeze(ir.CreateAlignedLoad(
                  element, ir.CreatePtrAdd(fold->getArg(0), ir.CreateMul(index, step)), Align(1))),
              *fold);
  Value *next = ir.CreateNUWAdd(index, ir.getInt64(1));
  index->addIncoming(ir.getInt64(0), entry);
  index->addIncoming(next, body);
  sofar->addIncoming(start, entry);
  sofar->addIncoming(folded, body);
  // Such an array is often short, and LLVM would leave all of it to the remainder of an interleaved loop.
  ir.CreateCondBr(ir.CreateICmpEQ(next, count), exit, body)
      ->setMetadata(LLVMContext::MD_loop,
                    makeLoopId(ir.getContext(),
                               {MDNode::get(ir.getContext(),
                                            MDString::get(ir.getContext(), release::key::noUnrolling))}));

  ir.SetInsertPoint(exit);
  PHINode *result = ir.CreatePHI(start->getType(), 2);
  result->addIncoming(Constant::getNullValue(start->getType()), entry);
  result->addIncoming(folded, body);
  ir.CreateRet(result);
  return caller.CreateCall(fold, operands);
}

Value *staysOutside(IRBuilder<> &ir, Value *apart, Value *pointer, Function &fold) {
  Value *row = ir.CreatePtrToInt(pointer, ir.getInt64Ty());
  return ir.CreateAnd(
      apart, ir.CreateOr(ir.CreateICmpSLE(row, fold.getArg(3)), ir.CreateICmpSGE(row, fold.getArg(4))));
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
    return foldElements(ir_, operands, ir_.getPtrTy(), ir_.getTrue(), staysOutside);
  case Op::Least:
  case Op::Greatest: {
    operands.insert(operands.begin(), write(node.scev));
    const Intrinsic::ID pick = node.op == Op::Least ? Intrinsic::smin : Intrinsic::smax;
    Type *type = node.flag->getType();
    return ir_.CreateSExt(
        foldElements(ir_, operands, type,
                     MinMaxIntrinsic::getSaturationPoint(getInverseMinMaxIntrinsic(pick), type),
                     [&](IRBuilder<> &ir, Value *sofar, Value *element, Function &) {
                       return ir.CreateBinaryIntrinsic(pick, sofar, element);
                     }),
        ir_.getInt64Ty());
  }
  }
  llvm_unreachable("every operation is a case");
}

} // namespace looptune
