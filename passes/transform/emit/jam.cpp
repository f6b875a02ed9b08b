// All iterations of a group take the same branches, so they share one copy of the nest's blocks. Each block
// does its work for one iteration after another, and what they all agree on is done once.
#include "passes/transform/emit/group.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

using namespace llvm;

namespace looptune {
namespace {

class Jammer {
public:
  Jammer(IRBuilder<> &ir, const LaneGroup &group) : ir_(ir), group_(group), copies_(group.size) {}

  void run() {
    const NestModel &model = group_.model;
    const BasicBlock *latch = group_.body.loop->getLoopLatch();
    const DebugLoc location = ir_.getCurrentDebugLocation();
    for (const auto &[turn, copies] : enumerate(copies_)) {
      for (const Progression &induction : group_.preamble.inductions)
        copies[induction.phi] = induction.at(ir_, ir_.CreateAdd(group_.first, ir_.getInt64(turn)));
      for (const auto &[reduction, parts] : zip(model.reductions, group_.partials))
        copies[reduction.phi] = ir_.CreateLoad(reduction.phi->getType(), parts[turn]);
    }
    for (const auto &[index, delayed] : enumerate(model.delayed))
      for (unsigned turn = 0; Value *value : group_.readDelayed(ir_, index))
        copies_[turn++][delayed.phi] = value;
    for (const BasicBlock *block : group_.body.lanes.order) {
      share(*block, block == group_.preamble.header
                        ? ir_.GetInsertBlock()
                        : BasicBlock::Create(ir_.getContext(), "", group_.preamble.header->getParent(),
                                             group_.preamble.header));
      ir_.SetInsertPoint(cast<BasicBlock>(copies_[0][block]));
      if (block != group_.preamble.header)
        add(block->begin(), block->getFirstNonPHIIt());
      add(block->getFirstNonPHIIt(), block == latch ? std::prev(block->end()) : block->end());
    }
    for (const auto &[instruction, turn] : made_)
      RemapInstruction(instruction, copies_[turn], RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    ir_.SetInsertPoint(cast<BasicBlock>(copies_[0][latch]));
    ir_.SetCurrentDebugLocation(location);
    for (ValueToValueMapTy &copies : copies_)
      group_.writeTurn(ir_, [&](Value *value) -> Value * { return copies[value]; });
    for (const auto &[reduction, parts] : zip(model.reductions, group_.partials))
      for (const auto &[part, copies] : zip(parts, copies_))
        ir_.CreateStore(copies[reduction.phi->getIncomingValueForBlock(latch)], part);
  }

private:
  void share(const Value &original, Value *copy) {
    for (ValueToValueMapTy &copies : copies_)
      copies[&original] = copy;
  }

  void add(BasicBlock::const_iterator begin, BasicBlock::const_iterator end) {
    for (unsigned turn = 0; turn < group_.size; ++turn)
      for (const Instruction &instruction : make_range(begin, end)) {
        const bool varies = group_.body.lanes.varies(&instruction);
        // What is shared is made in the first turn, except for the branch, which ends the block.
        if (isAssumeLikeIntrinsic(&instruction) ||
            group_.model.ordered.steps.contains(const_cast<Instruction *>(&instruction)) ||
            (!varies && turn != (instruction.isTerminator() ? group_.size - 1 : 0)))
          continue;
        ir_.SetCurrentDebugLocation(instruction.getDebugLoc());
        Instruction *copy = ir_.Insert(instruction.clone());
        copyMetadata(group_.model.declaresScopes, instruction, *copy);
        made_.emplace_back(copy, turn);
        varies ? void(copies_[turn][&instruction] = copy) : share(instruction, copy);
      }
  }

  IRBuilder<> &ir_;
  const LaneGroup &group_;
  std::vector<ValueToValueMapTy> copies_;
  std::vector<std::pair<Instruction *, unsigned>> made_;
};

} // namespace

void writeJammed(IRBuilder<> &ir, const LaneGroup &group) {
  Jammer(ir, group).run();
}

} // namespace looptune
