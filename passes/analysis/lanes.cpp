#include "passes/analysis/lanes.h"

#include "passes/analysis/data_flow.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

class Finder : Lanes {
public:
  Finder(Loop &loop, const LoopInfo &loops, const DominatorTree &dominators)
      : loop_(loop), loops_(loops), dominators_(dominators) {}

  Lanes run(ArrayRef<Instruction *> seeds) {
    LoopBlocksRPO blocks(&loop_);
    blocks.perform(&loops_);
    order.assign(blocks.begin(), blocks.end());
    for (const BasicBlock *block : drop_begin(order))
      if (const BasicBlock *above = dominatorInLoop(block);
          above && alwaysFollows(above, block, loop_, loops_))
        follows[block] = above;
    varying.insert_range(make_pointer_range(loop_.getHeader()->phis()));
    varying.insert_range(seeds);
    const auto size = [&] { return varying.size() + irregular.size() + joins.size() + divergent_.size(); };
    for (std::size_t before = 0; before != size();) {
      before = size();
      for_each(order, [&](const BasicBlock *block) { visit(*block); });
    }
    return std::move(static_cast<Lanes &>(*this));
  }

private:
  /// The nearest dominator that is in the block's own loop, and in none inside it.
  [[nodiscard]] const BasicBlock *dominatorInLoop(const BasicBlock *block) const {
    const DomTreeNode *node = loops_.isLoopHeader(block) ? nullptr : dominators_.getNode(block)->getIDom();
    while (node && loops_.getLoopFor(node->getBlock()) != loops_.getLoopFor(block))
      node = node->getIDom();
    return node ? node->getBlock() : nullptr;
  }

  /// Whether the lanes that take an edge may be fewer than those that run its block, or take it at other
  /// times.
  [[nodiscard]] bool splits(const BasicBlock *from, const BasicBlock *to) const {
    const Loop *left = loops_.getLoopFor(from);
    return varies(from->getTerminator()) || (!left->contains(to) && divergent_.contains(left));
  }

  void placeMask(const BasicBlock &block) {
    const Loop *own = loops_.getLoopFor(&block);
    const BasicBlock *mask = nullptr;
    if (own->getHeader() == &block) {
      mask = divergent_.contains(own) ? &block : masks.lookup(own->getLoopPreheader());
    } else {
      mask = masks.lookup(*pred_begin(&block));
      if (any_of(predecessors(&block),
                 [&](const BasicBlock *from) { return splits(from, &block) || masks.lookup(from) != mask; }))
        joins.insert(&block);
      if (joins.contains(&block))
        mask = follows.contains(&block) ? masks.lookup(follows.at(&block)) : &block;
    }
    if (mask)
      masks[&block] = mask;
  }

  void visit(const BasicBlock &block) {
    if (&block != loop_.getHeader())
      placeMask(block);
    const Loop *own = loops_.getLoopFor(&block);
    for (const Instruction &instruction : block) {
      const bool chosen = isa<PHINode>(instruction) && joins.contains(&block);
      // All lanes of a group go on to the next group together.
      if (instruction.isTerminator() && &block == loop_.getLoopLatch())
        continue;
      if (chosen || (instruction.mayWriteToMemory() && !isAssumeLikeIntrinsic(&instruction)) ||
          any_of(instruction.operand_values(), [&](const Value *operand) { return varies(operand); }))
        varying.insert(&instruction);
      if (varies(&instruction) && !(isa<PHINode>(instruction) && &block == loop_.getHeader()) &&
          (chosen || !isa<PHINode, GetElementPtrInst, CastInst, BinaryOperator>(instruction) ||
           instruction.isIntDivRem() || !instruction.getType()->isIntOrPtrTy() ||
           any_of(instruction.operand_values(),
                  [&](const Value *operand) { return irregular.contains(operand); })))
        irregular.insert(&instruction);
    }
    if (own != &loop_ && own->isLoopExiting(&block) &&
        (varies(block.getTerminator()) || masks.lookup(&block) != masks.lookup(own->getHeader())))
      divergent_.insert(own);
  }

  Loop &loop_;
  const LoopInfo &loops_;
  const DominatorTree &dominators_;
  DenseSet<const Loop *> divergent_;
};

} // namespace

Lanes findLanes(Loop &loop, const LoopInfo &loops, const DominatorTree &dominators,
                ArrayRef<Instruction *> seeds) {
  return Finder(loop, loops, dominators).run(seeds);
}

} // namespace looptune
