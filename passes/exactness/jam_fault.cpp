#include "passes/exactness/jam_fault.h"

#include "passes/model/nest_model.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

/// Takes the loop's part off the address, and returns its step. That is zero if the loop does not move it.
const SCEV *takeStep(const SCEV *&address, const Loop &loop, ScalarEvolution &evolution) {
  const auto *moving = dyn_cast<SCEVAddRecExpr>(address);
  if (!moving || moving->getLoop() != &loop || !moving->isAffine())
    return evolution.getZero(evolution.getEffectiveSCEVType(address->getType()));
  address = moving->getStart();
  return moving->getOperand(1);
}

bool keepsOrder(AccessPair pair, const Loop &outer, ScalarEvolution &evolution) {
  const auto [store, other] = pair;
  const SCEV *address = evolution.getSCEV(addressOf(*store));
  if (isa<MemSetInst>(store) || isa<MemSetInst>(other) || address != evolution.getSCEV(addressOf(*other)) ||
      getLoadStoreType(store) != getLoadStoreType(other))
    return false;
  const Loop &inner = *outer.getSubLoops().front();
  const SCEV *step = takeStep(address, inner, evolution);
  const SCEV *stride = takeStep(address, outer, evolution);
  if (!evolution.isLoopInvariant(address, &outer) || !evolution.isLoopInvariant(step, &outer))
    return false;
  const auto covers = [&](const SCEV *distance, const SCEV *bytes) {
    return distance == bytes ||
           evolution.isKnownPredicate(CmpInst::ICMP_SGE, evolution.getAbsExpr(distance, false), bytes);
  };
  const SCEV *size = evolution.getStoreSizeOfExpr(step->getType(), getLoadStoreType(store));
  // Each outer iteration has an element of its own.
  if (step->isZero())
    return covers(stride, size);
  // They meet only at one inner iteration, in which the jammed copies of a block run in order.
  if (stride->isZero())
    return covers(step, size) && store->getParent() == other->getParent();
  // Each has a row of its own.
  return covers(step, size) &&
         any_of(std::array{evolution.getSymbolicMaxBackedgeTakenCount(&inner),
                           evolution.getConstantMaxBackedgeTakenCount(&inner)},
                [&](const SCEV *repeats) {
                  if (isa<SCEVCouldNotCompute>(repeats) || !evolution.isLoopInvariant(repeats, &outer))
                    return false;
                  const SCEV *row = evolution.getMulExpr(
                      evolution.getAbsExpr(step, false),
                      evolution.getTripCountFromExitCount(repeats, step->getType(), &inner));
                  return stride == row ||
                         (isa<SCEVConstant>(row) && evolution.isKnownPositive(row) && covers(stride, row));
                });
}

} // namespace

bool meetsJamFault(LoopAliases &aliases) {
  const Loop &outer = aliases.loop();
  if (outer.isInnermost())
    return false;
  return outer.getLoopsInPreorder().size() > 2 || !all_of(aliases.conflicts(), [&](AccessPair pair) {
           return keepsOrder(pair, outer, aliases.evolution);
         });
}

} // namespace looptune
