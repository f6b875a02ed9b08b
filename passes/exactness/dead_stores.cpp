#include "passes/exactness/dead_stores.h"

#include "passes/exactness/float_flags.h"
#include "passes/model/own_analyses.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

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

/// The accesses to the store's object outside the loop that may follow it.
std::vector<Instruction *> laterAccesses(const StoreInst &store, const Loop &loop, const OwnAnalyses &own) {
  std::vector<Instruction *> found;
  const Value *object = getUnderlyingObject(store.getPointerOperand());
  for (Instruction &each : instructions(*loop.getHeader()->getParent()))
    if (const Value *address =
            isa<MemIntrinsic>(each) ? each.getOperand(0) : getLoadStorePointerOperand(&each);
        address && !loop.contains(&each) && getUnderlyingObject(address) == object &&
        isPotentiallyReachable(&store, &each, nullptr, &own.dominators, &own.loops))
      found.push_back(&each);
  return found;
}

bool mayBeUnrolled(const BasicBlock *header, OwnAnalyses &own) {
  const unsigned trips = own.evolution.getSmallConstantTripCount(own.loops.getLoopFor(header));
  return trips > 0 && trips <= mostFullyUnrolled;
}

/// Whether each iteration of the loop stores to the same few places, and none reads them.
bool isOverwrittenByNext(StoreInst &store, const Loop &loop, OwnAnalyses &own) {
  const Value *object = getUnderlyingObject(store.getPointerOperand());
  const auto moves = [&](const Instruction *source) {
    const BasicBlock *block = source->getParent();
    return isa<PHINode>(source) && own.loops.isLoopHeader(block) &&
           (block == loop.getHeader() || !mayBeUnrolled(block, own));
  };
  const auto reads = [&](const Instruction &each) {
    return each.mayReadFromMemory() && any_of(each.operand_values(), [&](const Value *operand) {
             return getUnderlyingObject(operand) == object;
           });
  };
  return none_of(sourcesOf(*store.getPointerOperand(), loop), moves) &&
         none_of(loop.blocks(), [&](const BasicBlock *block) { return any_of(*block, reads); });
}

} // namespace

Instructions neededIn(const Loop &loop, const Instructions &overwritten,
                      function_ref<bool(const Instruction &, const Instruction &)> passesOn) {
  Instructions needed(from_range, make_pointer_range(loop.getHeader()->phis()));
  for (BasicBlock *block : loop.blocks())
    for (Instruction &each : *block)
      if ((each.mayHaveSideEffects() && !overwritten.contains(&each)) || each.isTerminator())
        needed.insert(&each);
  for (std::size_t next = 0; next < needed.size(); ++next)
    for (Value *operand : needed[next]->operand_values())
      if (auto *source = dyn_cast<Instruction>(operand);
          source && loop.contains(source) && (!passesOn || passesOn(*needed[next], *source)))
        needed.insert(source);
  return needed;
}

bool isRepeatedInVain(const Loop &loop) {
  // A larger loop is not unrolled once those inside it have been.
  constexpr std::size_t mostInstructions = 64;
  if (loop.isOutermost())
    return false;
  OwnAnalyses own(*loop.getHeader()->getParent());
  bool isGone = true;
  for (const Loop *inner = &loop; const Loop *around = inner->getParentLoop(); inner = around) {
    isGone &= mayBeUnrolled(inner->getHeader(), own);
    std::size_t size = 0;
    for (const BasicBlock *block : around->blocks())
      size += block->size();
    if (!isGone && size > mostInstructions)
      return false;
    // A guard may have put such a loop around siblings.
    if (own.evolution.getSmallConstantMaxTripCount(own.loops.getLoopFor(around->getHeader())) == 1)
      continue;
    Instructions overwritten;
    for (BasicBlock *block : around->blocks())
      for (Instruction &store : make_filter_range(*block, IsaPred<StoreInst>))
        if (isOverwrittenByNext(cast<StoreInst>(store), *around, own))
          overwritten.insert(&store);
    const Instructions needed = neededIn(*around, overwritten);
    for (BasicBlock *block : loop.blocks())
      if (any_of(*block, [&](Instruction &each) { return mayRaiseFlag(each) && !needed.contains(&each); }))
        return true;
  }
  return false;
}

bool mayDropLastUpdate(const Loop &loop) {
  // LLVM's -unroll-max-upperbound, and four times its threshold at -O3, which folding can earn.
  constexpr unsigned mostUnrolledByBound = 8;
  constexpr std::size_t mostUnrolledInstructions = 1200;
  Instructions used = neededIn(
      loop, {}, [&](const Instruction &user, const Instruction &) { return !isHeaderPhi(&user, loop); });
  std::size_t size = 0;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &each : *block) {
      ++size;
      if (any_of(each.users(), [&](User *user) { return !loop.contains(cast<Instruction>(user)); }) &&
          !isHeaderPhi(&each, loop)) {
        used.insert(&each);
        used.insert_range(sourcesOf(each, loop));
      }
    }
  if (none_of(neededIn(loop), [&](Instruction *each) { return mayRaiseFlag(*each) && !used.contains(each); }))
    return false;
  OwnAnalyses own(*loop.getHeader()->getParent());
  const Loop *same = own.loops.getLoopFor(loop.getHeader());
  const unsigned most = own.evolution.getSmallConstantMaxTripCount(same);
  return most > 0 && (most <= mostUnrolledByBound || (own.evolution.getSmallConstantTripCount(same) > 0 &&
                                                      most * size <= mostUnrolledInstructions));
}

bool mayLeaveResultsUnread(const Loop &loop) {
  if (!hasRaisingOperation(loop))
    return false;
  if (mayDropLastUpdate(loop))
    return true;
  OwnAnalyses own(*loop.getHeader()->getParent());
  const auto isUnrolled = [&](const Loop *each) { return mayBeUnrolled(each->getHeader(), own); };
  const Loop *same = own.loops.getLoopFor(loop.getHeader());
  if (!isUnrolled(same))
    return false;
  // LLVM compares two places only if they lie a constant apart once the short loops are gone.
  const auto isComparable = [&](StoreInst &store, Instruction *access) {
    Value *address = isa<MemIntrinsic>(access) ? access->getOperand(0) : getLoadStorePointerOperand(access);
    const SCEV *distance = own.evolution.getMinusSCEV(own.evolution.getSCEV(address),
                                                      own.evolution.getSCEV(store.getPointerOperand()));
    return !isa<SCEVCouldNotCompute>(distance) && !SCEVExprContains(distance, [&](const SCEV *part) {
      return isa<SCEVUnknown>(part) ||
             (isa<SCEVAddRecExpr>(part) && !isUnrolled(cast<SCEVAddRecExpr>(part)->getLoop()));
    });
  };
  const auto mayDie = [&](StoreInst &store) {
    const std::vector<Instruction *> later = laterAccesses(store, loop, own);
    const auto isKnownStore = [&](Instruction *each) {
      return !isa<LoadInst>(each) && isComparable(store, each);
    };
    const auto *local = dyn_cast<AllocaInst>(getUnderlyingObject(store.getPointerOperand()));
    return any_of(later, isKnownStore) ||
           (local && !PointerMayBeCaptured(local, true) &&
            all_of(later, [&](Instruction *each) { return isComparable(store, each); }));
  };
  return any_of(loop.blocks(), [&](BasicBlock *block) {
    return any_of(*block, [&](Instruction &each) {
      return isa<StoreInst>(each) &&
             any_of(sourcesOf(*each.getOperand(0), loop),
                    [](const Instruction *source) { return mayRaiseFlag(*source); }) &&
             mayDie(cast<StoreInst>(each));
    });
  });
}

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
