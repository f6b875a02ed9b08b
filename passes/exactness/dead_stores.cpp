#include "passes/exactness/dead_stores.h"

#include "passes/analysis/own_analyses.h"
#include "passes/exactness/float_flags.h"

#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

using namespace llvm;

namespace looptune {
namespace {

/// LLVM unrolls a loop with a store and some arithmetic no further than this, unless a hint asks.
constexpr unsigned iterationsInSight = 16;

/// An address, with the iteration that it belongs to if it depends on more than the counters.
using Place = std::pair<const SCEV *, unsigned>;

Place placeOf(Value &pointer, const Loop &loop, unsigned iteration, ScalarEvolution &evolution) {
  const SCEV *address = evolution.getSCEV(&pointer);
  if (SCEVExprContains(address, [&](const SCEV *part) {
        return isa<SCEVUnknown>(part) && !evolution.isLoopInvariant(part, &loop);
      }))
    return {address, iteration + 1};
  LoopToScevMapT counters{{&loop, evolution.getConstant(APInt(64, iteration))}};
  return {SCEVLoopAddRecRewriter::rewrite(address, counters, evolution), 0};
}

} // namespace

Instructions overwrittenStores(const Loop &loop) {
  OwnAnalyses own(*loop.getHeader()->getParent());
  Loop &same = *own.loops.getLoopFor(loop.getHeader());
  LoopBlocksRPO blocks(&same);
  blocks.perform(&own.loops);
  std::vector<Instruction *> accesses;
  for (BasicBlock *block : blocks)
    append_range(accesses, make_filter_range(make_pointer_range(*block), IsaPred<LoadInst, StoreInst>));

  Instructions overwritten;
  DenseMap<Place, std::vector<std::pair<Instruction *, unsigned>>> unread;
  for (unsigned iteration = 0; iteration < iterationsInSight; ++iteration)
    for (Instruction *access : accesses) {
      auto &stores = unread[placeOf(*getLoadStorePointerOperand(access), same, iteration, own.evolution)];
      if (isa<LoadInst>(access)) {
        stores.clear();
        continue;
      }
      const bool always = runsInEachIteration(*access->getParent(), same, own.dominators);
      for (const auto &[earlier, when] : stores)
        if (always || (when == iteration && earlier->getParent() == access->getParent()))
          overwritten.insert(earlier);
      stores.emplace_back(access, iteration);
    }
  return overwritten;
}

} // namespace looptune
