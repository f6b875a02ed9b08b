#include "passes/transform/emit/loops.h"

#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "support/llvm_release.h"
#include "support/target/target.h"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace looptune {

Value *advance(IRBuilder<> &ir, Value *start, Value *step, Value *count) {
  Value *moved = ir.CreateMul(ir.CreateZExtOrTrunc(count, step->getType()), step);
  return start->getType()->isPtrOrPtrVectorTy() ? ir.CreatePtrAdd(start, moved) : ir.CreateAdd(start, moved);
}

Value *combine(IRBuilder<> &ir, RecurKind kind, Value *one, Value *other) {
  return RecurrenceDescriptor::isMinMaxRecurrenceKind(kind)
             ? createMinMaxOp(ir, kind, one, other)
             : ir.CreateBinOp(static_cast<Instruction::BinaryOps>(RecurrenceDescriptor::getOpcode(kind)), one,
                              other);
}

Value *Progression::at(IRBuilder<> &ir, Value *iteration) const {
  const auto *type = dyn_cast<VectorType>(iteration->getType());
  const auto spread = [&](Value *value) {
    return type ? ir.CreateVectorSplat(type->getElementCount(), value) : value;
  };
  Value *starts = spread(start);
  return advance(ir, starts, spread(step), iteration);
}

Value *laneNumbers(IRBuilder<> &ir, Value *first, unsigned count) {
  return ir.CreateAdd(ir.CreateVectorSplat(count, first),
                      ir.CreateStepVector(FixedVectorType::get(ir.getInt64Ty(), count)));
}

BranchInst *writeCountedLoop(IRBuilder<> &ir, Value *count, function_ref<void(Value *)> writeBody) {
  BasicBlock *before = ir.GetInsertBlock();
  BasicBlock *header = BasicBlock::Create(ir.getContext(), "", before->getParent(), before->getNextNode());
  BasicBlock *after = BasicBlock::Create(ir.getContext(), "", before->getParent(), header->getNextNode());
  ir.CreateBr(header);
  ir.SetInsertPoint(header);
  PHINode *done = ir.CreatePHI(ir.getInt64Ty(), 2);
  writeBody(done);
  Value *next = ir.CreateNUWAdd(done, ir.getInt64(1));
  done->addIncoming(ir.getInt64(0), before);
  done->addIncoming(next, ir.GetInsertBlock());
  BranchInst *latch = ir.CreateCondBr(ir.CreateICmpEQ(next, count), after, header);
  ir.SetInsertPoint(after);
  return latch;
}

BranchInst *repeat(IRBuilder<> &ir, Value *count, function_ref<void(Value *)> writeBody) {
  Function *function = ir.GetInsertBlock()->getParent();
  BasicBlock *inside = BasicBlock::Create(ir.getContext(), "", function);
  BasicBlock *after = BasicBlock::Create(ir.getContext(), "", function);
  ir.CreateCondBr(ir.CreateIsNull(count), after, inside);
  ir.SetInsertPoint(inside);
  BranchInst *latch = writeCountedLoop(ir, count, writeBody);
  latch->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir.getContext()));
  ir.CreateBr(after);
  ir.SetInsertPoint(after);
  return latch;
}

void cutDownTo(const Part &part, ArrayRef<BasicBlock *> blocks, function_ref<Value *(Value *)> copyOf) {
  SmallVector<Instruction *> unneeded;
  for (BasicBlock *block : blocks)
    for (Instruction &instruction : *block)
      if (!instruction.isTerminator() && !part.needed.contains(&instruction))
        unneeded.push_back(cast<Instruction>(copyOf(&instruction)));
  for (Instruction *instruction : unneeded) {
    if (!instruction->use_empty())
      instruction->replaceAllUsesWith(PoisonValue::get(instruction->getType()));
    instruction->eraseFromParent();
  }
  for (const auto &[from, to] : part.shortcuts)
    ReplaceInstWithInst(cast<BasicBlock>(copyOf(from))->getTerminator(),
                        BranchInst::Create(cast<BasicBlock>(copyOf(to))));
}

LoadInst *readFloatState(IRBuilder<> &ir) {
  Value *place =
      IRBuilder<>(&ir.GetInsertBlock()->getParent()->getEntryBlock().front()).CreateAlloca(ir.getInt32Ty());
  ir.CreateIntrinsic(Intrinsic::lookupIntrinsicID(hostTarget.floatState.save), place);
  return ir.CreateLoad(ir.getInt32Ty(), place);
}

AllocaInst *Variables::make(Type *type) {
  return made_.emplace_back(IRBuilder<>(&function_.getEntryBlock().front()).CreateAlloca(type));
}

void Variables::promote() {
  DominatorTree dominators(function_);
  PromoteMemToReg(std::exchange(made_, {}), dominators);
}

void copyMetadata(bool declaresScopes, const Instruction &from, Instruction &to) {
  const MDNode *id = from.getMetadata(LLVMContext::MD_loop);
  AAMDNodes tags = from.getAAMetadata();
  to.dropUnknownNonDebugMetadata();
  if (declaresScopes)
    tags.Scope = tags.NoAlias = nullptr;
  to.setAAMetadata(tags);
  if (id)
    to.setMetadata(LLVMContext::MD_loop,
                   makeLoopId(to.getContext(), SmallVector<Metadata *>(drop_begin(id->operands()))));
}

void leaveUnhinted(Loop &loop) {
  removeProperties(loop, isNestKey);
  // What LLVM does to it says nothing of the hint.
  if (keyOf(loop))
    stampKey(loop, noKey);
}

MDNode *untouchedLoopId(LLVMContext &context) {
  return makeLoopId(context,
                    {MDNode::get(context, MDString::get(context, release::key::noTransformsUnasked))});
}

} // namespace looptune
