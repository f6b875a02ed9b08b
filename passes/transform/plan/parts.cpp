#include "passes/transform/plan/parts.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Instructions.h>

using namespace llvm;

namespace looptune {

Part partOf(ArrayRef<Instruction *> stores, const Loop &nest, const PostDominatorTree &later,
            ArrayRef<Loop *> recounted) {
  Part part;
  part.needed.insert_range(stores);
  const auto need = [&](Value *value) {
    if (!nest.isLoopInvariant(value))
      part.needed.insert(cast<Instruction>(value));
  };
  SmallPtrSet<const BasicBlock *, 16> running;
  for (std::size_t next = 0; next < part.needed.size(); ++next) {
    Instruction *instruction = part.needed[next];
    const BasicBlock *block = instruction->getParent();
    if (running.insert(block).second)
      for (BasicBlock *decider : nest.blocks())
        if (!later.properlyDominates(block, decider) &&
            any_of(successors(decider), [&](const BasicBlock *way) { return later.dominates(block, way); }))
          need(decider->getTerminator());
    auto *phi = dyn_cast<PHINode>(instruction);
    const auto *const own = find_if(recounted, [&](const Loop *loop) {
      return phi ? block == loop->getHeader() : instruction == loop->getLoopLatch()->getTerminator();
    });
    if (own == recounted.end()) {
      for_each(instruction->operand_values(), need);
      for (unsigned way = 0; phi && way < phi->getNumIncomingValues(); ++way)
        need(phi->getIncomingBlock(way)->getTerminator());
    } else if (phi) {
      need(phi->getIncomingValueForBlock((*own)->getLoopPreheader()));
    }
  }
  for (BasicBlock *block : nest.blocks())
    if (!block->getSingleSuccessor() && !part.needed.contains(block->getTerminator()))
      part.shortcuts.emplace_back(block, later.getNode(block)->getIDom()->getBlock());
  return part;
}

} // namespace looptune
