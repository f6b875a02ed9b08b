#include "passes/exactness/forwarding_fault.h"

#include "passes/exactness/dead_stores.h"
#include "passes/model/own_analyses.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether the load walks an array element by element, and the store writes the element that it reads next.
bool feedsNextIteration(StoreInst &store, LoadInst &load, OwnAnalyses &own) {
  const auto walkOf = [&](Value *address) {
    SmallVector<const SCEVPredicate *> assumptions;
    return own.evolution.convertSCEVToAddRecWithPredicates(
        own.evolution.getSCEV(address), own.loops.getLoopFor(load.getParent()), assumptions);
  };
  const SCEVAddRecExpr *read = walkOf(load.getPointerOperand());
  const SCEVAddRecExpr *written = walkOf(store.getPointerOperand());
  if (!read || !written)
    return false;
  const SCEV *step = read->getStepRecurrence(own.evolution);
  const SCEV *distance = own.evolution.getMinusSCEV(written, read);
  // LLVM may make a version of the loop in which an unknown stride is 1, and in which no index wraps.
  return (!isa<SCEVConstant>(step) || cast<SCEVConstant>(step)->getAPInt().abs() ==
                                          load.getDataLayout().getTypeAllocSize(load.getType())) &&
         (distance == step || !isa<SCEVAddRecExpr>(own.evolution.getSCEV(load.getPointerOperand())));
}

/// The loop and those inside it may become one innermost loop.
bool mayBeInnermost(const Loop &loop, OwnAnalyses &own) {
  return all_of(*own.loops.getLoopFor(loop.getHeader()), [&](const Loop *inner) {
    const unsigned trips = own.evolution.getSmallConstantMaxTripCount(inner);
    return trips > 0 && trips <= mostFullyUnrolled && mayBeInnermost(*inner, own);
  });
}

bool hasFaultyAccesses(const Loop &loop, std::optional<OwnAnalyses> &own) {
  std::vector<LoadInst *> loads;
  DenseMap<const Value *, std::vector<StoreInst *>> stores;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &each : *block)
      if (auto *store = dyn_cast<StoreInst>(&each))
        stores[getUnderlyingObject(store->getPointerOperand())].push_back(store);
      else if (auto *load = dyn_cast<LoadInst>(&each))
        loads.push_back(load);
  return any_of(loads, [&](LoadInst *load) {
    const auto isAlike = [&](const StoreInst *store) {
      return CastInst::isBitOrNoopPointerCastable(getLoadStoreType(store), load->getType(),
                                                  load->getDataLayout());
    };
    const std::vector<StoreInst *> &same = stores[getUnderlyingObject(load->getPointerOperand())];
    return !all_of(same, isAlike) && any_of(same, [&](StoreInst *store) {
      return isAlike(store) &&
             feedsNextIteration(*store, *load, own ? *own : own.emplace(*load->getFunction()));
    });
  });
}

} // namespace

bool meetsForwardingFault(const Loop &nest) {
  // Few nests store two types to one array, so the analyses are made only then.
  std::optional<OwnAnalyses> own;
  return any_of(nest.getLoopsInPreorder(), [&](const Loop *loop) {
    return hasFaultyAccesses(*loop, own) && own && mayBeInnermost(*loop, *own);
  });
}

} // namespace looptune
