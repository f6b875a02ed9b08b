// The last stage of a group: the work that keeps its order, for one iteration after another.
#include "passes/transform/emit/group.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/CFG.h>

using namespace llvm;

namespace looptune {
namespace {

/// It is quicker to do this again than to take its result out of a vector.
bool isCheap(const Instruction &instruction) {
  return isa<GetElementPtrInst, SExtInst, ZExtInst, TruncInst, UnaryOperator>(instruction) ||
         (is_contained({Instruction::Add, Instruction::Shl, Instruction::Or}, instruction.getOpcode()) &&
          isa<Constant>(instruction.getOperand(1)));
}

class TurnWriter {
public:
  TurnWriter(IRBuilder<> &ir, const LaneGroup &group, function_ref<Value *(Value *)> valueIn)
      : ir_(ir), group_(group), loop_(*group.body.loop), valueIn_(valueIn) {}

  void run(BasicBlock *start) {
    const NestModel::OrderedWork &work = group_.model.ordered;
    for (PHINode *phi : work.phis)
      own_[phi] = ir_.CreateLoad(phi->getType(), group_.carried.lookup(phi));
    if (start)
      writeBlocks(*start);
    else
      for_each(work.steps, [&](Instruction *step) { write(*step); });
    for (PHINode *phi : work.phis)
      ir_.CreateStore(valueOf(phi->getIncomingValueForBlock(loop_.getLoopLatch())),
                      group_.carried.lookup(phi));
  }

private:
  Value *valueOf(Value *value) {
    if (Value *known = own_.lookup(value))
      return known;
    if (loop_.isLoopInvariant(value))
      return value;
    auto &instruction = *cast<Instruction>(value);
    return loop_.isInnermost() && isCheap(instruction) ? copyOf(instruction) : valueIn_(value);
  }

  Instruction *copyOf(Instruction &instruction) {
    Instruction *copy = instruction.clone();
    for (Use &use : copy->operands())
      use.set(valueOf(use));
    copyMetadata(group_.model.declaresScopes, instruction, *ir_.Insert(copy));
    copy->setDebugLoc(instruction.getDebugLoc());
    return copy;
  }

  void write(Instruction &step) {
    auto *phi = dyn_cast<PHINode>(&step);
    if (!phi) {
      Instruction *copy = copyOf(step);
      own_[&step] = copy;
      return;
    }
    PHINode *copy = ir_.CreatePHI(phi->getType(), 2);
    const IRBuilder<>::InsertPointGuard guard(ir_);
    for (const auto &[value, from] : zip(phi->incoming_values(), phi->blocks()))
      if (auto *block = cast_or_null<BasicBlock>(own_.lookup(from))) {
        ir_.SetInsertPoint(block->getTerminator());
        const int known = copy->getBasicBlockIndex(block);
        copy->addIncoming(known < 0 ? valueOf(value) : copy->getIncomingValue(known), block);
      }
    own_[phi] = copy;
  }

  void writeBlocks(BasicBlock &start) {
    own_[&start] = ir_.GetInsertBlock();
    for (BasicBlock *block : group_.body.lanes.order) {
      if (!own_.contains(block))
        continue;
      ir_.SetInsertPoint(cast<BasicBlock>(own_[block]));
      for (Instruction &each : drop_end(*block))
        if (group_.model.ordered.steps.contains(&each))
          write(each);
      if (block == loop_.getLoopLatch())
        return;
      for (BasicBlock *next : successors(block))
        if (!own_.contains(next))
          own_[next] = BasicBlock::Create(ir_.getContext(), "", block->getParent(), group_.preamble.header);
      copyOf(*block->getTerminator());
    }
  }

  IRBuilder<> &ir_;
  const LaneGroup &group_;
  const Loop &loop_;
  function_ref<Value *(Value *)> valueIn_;
  DenseMap<const Value *, Value *> own_;
};

} // namespace

void LaneGroup::writeTurn(IRBuilder<> &ir, function_ref<Value *(Value *)> valueIn, BasicBlock *start) const {
  TurnWriter(ir, *this, valueIn).run(start);
}

} // namespace looptune
