#include "passes/model/lanes.h"

#include "passes/model/nest_model.h"
#include "support/limits.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

class LaneFinder {
public:
  LaneFinder(Loop &loop, const LoopInfo &loops, const DominatorTree &dominators)
      : loop_(loop), loops_(loops), dominators_(dominators) {}

  Lanes run(ArrayRef<Instruction *> seeds, bool isPartial) {
    if (isPartial)
      lanes_.masks[loop_.getHeader()] = loop_.getHeader();
    LoopBlocksRPO blocks(&loop_);
    blocks.perform(&loops_);
    lanes_.order.assign(blocks.begin(), blocks.end());
    for (const BasicBlock *block : drop_begin(lanes_.order))
      if (const BasicBlock *above = dominatorInLoop(block);
          above && alwaysFollows(above, block, loop_, loops_))
        lanes_.follows[block] = above;
    lanes_.varying.insert_range(make_pointer_range(loop_.getHeader()->phis()));
    lanes_.varying.insert_range(seeds);
    const auto size = [&] {
      return lanes_.varying.size() + lanes_.irregular.size() + lanes_.joins.size() + divergent_.size();
    };
    for (std::size_t before = 0; before != size();) {
      before = size();
      for_each(lanes_.order, [&](const BasicBlock *block) { visit(*block); });
    }
    return std::move(lanes_);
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
    return lanes_.varies(from->getTerminator()) || (!left->contains(to) && divergent_.contains(left));
  }

  void placeMask(const BasicBlock &block) {
    const Loop *own = loops_.getLoopFor(&block);
    const BasicBlock *mask = nullptr;
    if (own->getHeader() == &block) {
      mask = divergent_.contains(own) ? &block : lanes_.masks.lookup(own->getLoopPreheader());
    } else {
      mask = lanes_.masks.lookup(*pred_begin(&block));
      if (any_of(predecessors(&block), [&](const BasicBlock *from) {
            return splits(from, &block) || lanes_.masks.lookup(from) != mask;
          }))
        lanes_.joins.insert(&block);
      if (lanes_.joins.contains(&block))
        mask = lanes_.follows.contains(&block) ? lanes_.masks.lookup(lanes_.follows.at(&block)) : &block;
    }
    if (mask)
      lanes_.masks[&block] = mask;
  }

  void visit(const BasicBlock &block) {
    if (&block != loop_.getHeader())
      placeMask(block);
    const Loop *own = loops_.getLoopFor(&block);
    for (const Instruction &instruction : block) {
      const bool chosen = isa<PHINode>(instruction) && lanes_.joins.contains(&block);
      // All lanes of a group go on to the next group together.
      if (instruction.isTerminator() && &block == loop_.getLoopLatch())
        continue;
      if (chosen || (instruction.mayWriteToMemory() && !isAssumeLikeIntrinsic(&instruction)) ||
          any_of(instruction.operand_values(), [&](const Value *operand) { return lanes_.varies(operand); }))
        lanes_.varying.insert(&instruction);
      if (lanes_.varies(&instruction) && !(isa<PHINode>(instruction) && &block == loop_.getHeader()) &&
          (chosen || !isa<PHINode, GetElementPtrInst, CastInst, BinaryOperator>(instruction) ||
           instruction.isIntDivRem() || !instruction.getType()->isIntOrPtrTy() ||
           any_of(instruction.operand_values(),
                  [&](const Value *operand) { return lanes_.irregular.contains(operand); })))
        lanes_.irregular.insert(&instruction);
    }
    if (own != &loop_ && own->isLoopExiting(&block) &&
        (lanes_.varies(block.getTerminator()) ||
         lanes_.masks.lookup(&block) != lanes_.masks.lookup(own->getHeader())))
      divergent_.insert(own);
  }

  Loop &loop_;
  const LoopInfo &loops_;
  const DominatorTree &dominators_;
  DenseSet<const Loop *> divergent_;
  Lanes lanes_;
};

} // namespace

const SCEV *Lanes::strideOf(const SCEV *value, const Loop &loop, ScalarEvolution &evolution,
                            bool &assumesNoWrap) const {
  constexpr unsigned narrowest = 32;
  Type *word = Type::getInt64Ty(evolution.getContext());
  const auto differs = [&](const SCEV *each) {
    return movesWith(each, loop) || SCEVExprContains(each, [&](const SCEV *part) {
             return isa<SCEVUnknown>(part) && varies(cast<SCEVUnknown>(part)->getValue());
           });
  };
  const auto bits = evolution.getTypeSizeInBits(value->getType());
  if (!differs(value))
    return evolution.getZero(word);
  if (bits < narrowest || bits > word->getIntegerBitWidth() ||
      value->getExpressionSize() > mostTermsInAddress)
    return nullptr;
  if (const auto *moving = dyn_cast<SCEVAddRecExpr>(value)) {
    if (!moving->isAffine() || differs(moving->getOperand(1)))
      return nullptr;
    return moving->getLoop() == &loop ? evolution.getNoopOrSignExtend(moving->getOperand(1), word)
                                      : strideOf(moving->getStart(), loop, evolution, assumesNoWrap);
  }
  assumesNoWrap |= isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(value);
  const bool isProduct = isa<SCEVMulExpr>(value);
  if (isProduct ? count_if(value->operands(), differs) > 1
                : !isa<SCEVAddExpr, SCEVZeroExtendExpr, SCEVSignExtendExpr>(value))
    return nullptr;
  SmallVector<const SCEV *> parts;
  for (const SCEV *operand : value->operands())
    if (!parts.emplace_back(isProduct && !differs(operand)
                                ? evolution.getNoopOrSignExtend(operand, word)
                                : strideOf(operand, loop, evolution, assumesNoWrap)))
      return nullptr;
  return isProduct ? evolution.getMulExpr(parts) : evolution.getAddExpr(parts);
}

Lanes findLanes(Loop &loop, const LoopInfo &loops, const DominatorTree &dominators,
                ArrayRef<Instruction *> seeds, bool isPartial) {
  return LaneFinder(loop, loops, dominators).run(seeds, isPartial);
}

} // namespace looptune
