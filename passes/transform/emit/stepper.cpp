#include "passes/transform/emit/stepper.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {

Value *copyIn(const ValueToValueMapTy &copies, Value *value) {
  return copies.count(value) > 0 ? &*copies.lookup(value) : value;
}

void copyBlocks(IRBuilder<> &ir, ArrayRef<BasicBlock *> blocks, ValueToValueMapTy &copies,
                bool declaresScopes) {
  const auto given =
      to_vector(map_range(blocks.front()->phis(), [&](PHINode &phi) { return copyIn(copies, &phi); }));
  SmallVector<BasicBlock *> made;
  for (const BasicBlock *block : blocks) {
    copies[block] = made.emplace_back(CloneBasicBlock(block, copies, "", ir.GetInsertBlock()->getParent()));
    for (const auto &[original, copy] : zip(*block, *made.back()))
      copyMetadata(declaresScopes, original, copy);
    const auto staying = to_vector(make_filter_range(
        successors(block), [&](const BasicBlock *next) { return is_contained(blocks, next); }));
    if (block == blocks.back())
      made.back()->getTerminator()->eraseFromParent();
    else if (staying.size() < succ_size(block))
      ReplaceInstWithInst(made.back()->getTerminator(),
                          BranchInst::Create(const_cast<BasicBlock *>(staying.front())));
  }
  for (const auto &[phi, value] : zip(blocks.front()->phis(), given)) {
    cast<Instruction>(copies[&phi])->eraseFromParent();
    copies[&phi] = value;
  }
  remapInstructionsInBlocks(made, copies);
  ir.CreateBr(made.front());
  ir.SetInsertPoint(made.back());
}

Stepper::Stepper(IRBuilder<> &ir, Variables &variables, const Loop &loop, bool declaresScopes)
    : ir_(ir), loop_(loop), declaresScopes_(declaresScopes) {
  for (const PHINode &phi : loop.getHeader()->phis())
    reached_[&phi] = variables.make(phi.getType());
}

void Stepper::start() {
  for (const PHINode &phi : loop_.getHeader()->phis())
    set(phi, copyIn(outside, phi.getIncomingValueForBlock(loop_.getLoopPreheader())));
}

void Stepper::writeIteration(ValueToValueMapTy &copies, bool keepsHints) {
  copies.insert(outside.begin(), outside.end());
  for (const PHINode &phi : loop_.getHeader()->phis())
    copies[&phi] = get(phi);
  SmallVector<BasicBlock *> blocks(loop_.blocks());
  std::iter_swap(find(blocks, loop_.getLoopLatch()), blocks.end() - 1);
  copyBlocks(ir_, blocks, copies, declaresScopes_);
  for (const BasicBlock *block : drop_end(blocks))
    if (Instruction *branch = cast<BasicBlock>(copies[block])->getTerminator();
        !keepsHints && branch->hasMetadata(LLVMContext::MD_loop))
      branch->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));
  for (const PHINode &phi : loop_.getHeader()->phis())
    set(phi, copyIn(copies, phi.getIncomingValueForBlock(loop_.getLoopLatch())));
}

void runAhead(IRBuilder<> &ir, Loop &loop, Stepper &stepper, Value *trips,
              function_ref<Value *(Value *)> write) {
  BasicBlock *before = loop.getLoopPreheader();
  BasicBlock *exit = loop.getExitBlock();
  BasicBlock *rest = before->splitBasicBlock(before->getTerminator());
  ir.SetInsertPoint(before->getTerminator());
  stepper.start();
  before->getTerminator()->eraseFromParent();
  ir.SetInsertPoint(before);
  ir.SetCurrentDebugLocation(loop.getLoopLatch()->getTerminator()->getDebugLoc());
  // Any result is the last iteration's, which the original must then run.
  const bool mayEnd = exit->phis().empty();
  Value *done = write(mayEnd ? trips : ir.CreateSub(trips, ir.getInt64(1)));
  for (PHINode &phi : loop.getHeader()->phis())
    phi.setIncomingValueForBlock(rest, stepper.get(phi));
  if (mayEnd)
    ir.CreateCondBr(ir.CreateAnd(ir.CreateICmpEQ(done, trips), ir.CreateIsNotNull(done)), exit, rest);
  else
    ir.CreateBr(rest);
  for_each(loop.getLoopsInPreorder(), [](Loop *each) { leaveUnhinted(*each); });
}

} // namespace looptune
