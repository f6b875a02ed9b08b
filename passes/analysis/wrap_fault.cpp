#include "passes/analysis/wrap_fault.h"

#include "passes/analysis/own_analyses.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include <set>

using namespace llvm;

namespace looptune {

bool meetsWrapFault(const Loop &loop) {
  if (!loop.isInnermost())
    return false;
  OwnAnalyses own(*loop.getHeader()->getParent());
  const Loop *same = own.loops.getLoopFor(loop.getHeader());
  SmallVector<const SCEVPredicate *> assumptions;
  own.evolution.getPredicatedSymbolicMaxBackedgeTakenCount(same, assumptions);
  for (BasicBlock *block : same->blocks())
    for (Instruction &instruction : *block) {
      Value *value = isa<PHINode>(instruction) ? &instruction : getLoadStorePointerOperand(&instruction);
      if (!value || !own.evolution.isSCEVable(value->getType()))
        continue;
      // Each gets a list of its own, or the fault would drop assumptions here too.
      SmallVector<const SCEVPredicate *> more;
      own.evolution.convertSCEVToAddRecWithPredicates(own.evolution.getSCEV(value), same, more);
      append_range(assumptions, more);
    }
  std::set<std::uint64_t> widths;
  for (const SCEVPredicate *assumption : assumptions)
    if (const auto *wrap = dyn_cast<SCEVWrapPredicate>(assumption))
      widths.insert(own.evolution.getTypeSizeInBits(wrap->getExpr()->getType()));
  return widths.size() > 1;
}

} // namespace looptune
