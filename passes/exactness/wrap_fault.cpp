#include "passes/exactness/wrap_fault.h"

#include "passes/model/own_analyses.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include <set>

using namespace llvm;

namespace looptune {

bool meetsWrapFaultOnceUnrolled(const Loop &nest) {
  OwnAnalyses own(*nest.getHeader()->getParent());
  SmallVector<const SCEVPredicate *> assumptions;
  for (const Loop *loop : own.loops.getLoopFor(nest.getHeader())->getLoopsInPreorder()) {
    own.evolution.getPredicatedSymbolicMaxBackedgeTakenCount(loop, assumptions);
    for (BasicBlock *block : loop->blocks())
      for (Instruction &instruction : *block) {
        Value *value = isa<PHINode>(instruction) ? &instruction : getLoadStorePointerOperand(&instruction);
        if (!value || !own.evolution.isSCEVable(value->getType()))
          continue;
        // Each gets a list of its own, or the fault would drop assumptions here too.
        SmallVector<const SCEVPredicate *> more;
        own.evolution.convertSCEVToAddRecWithPredicates(own.evolution.getSCEV(value), loop, more);
        append_range(assumptions, more);
      }
  }
  std::set<std::uint64_t> widths;
  for (const SCEVPredicate *assumption : assumptions)
    if (const auto *wrap = dyn_cast<SCEVWrapPredicate>(assumption))
      widths.insert(own.evolution.getTypeSizeInBits(wrap->getExpr()->getType()));
  return widths.size() > 1;
}

bool meetsWrapFault(const Loop &loop) {
  return loop.isInnermost() && meetsWrapFaultOnceUnrolled(loop);
}

} // namespace looptune
