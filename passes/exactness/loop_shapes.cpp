#include "passes/exactness/loop_shapes.h"

#include "passes/hint/settings.h"
#include "passes/ir/metadata.h"
#include "passes/model/data_flow.h"
#include "passes/model/nest_model.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopPeel.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr std::uint64_t widestVectorBytes = 64;

bool isRoundedInOrder(const Instruction *instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(instruction);
  return instruction->getType()->isFloatingPointTy() &&
         (call ? is_contained({Intrinsic::fmuladd, Intrinsic::fma}, call->getIntrinsicID())
               : isa<BinaryOperator>(instruction)) &&
         !instruction->hasAllowReassoc();
}

/// No more than the unroller counts for one iteration, whatever becomes of the loops inside it.
std::uint64_t leastSizeOf(const Loop &loop) {
  const auto readsVariable = [](const Instruction &each) {
    const auto *table =
        isa<LoadInst>(each) ? dyn_cast<GlobalVariable>(getUnderlyingObject(each.getOperand(0))) : nullptr;
    return isa<LoadInst>(each) && !(table && table->isConstant());
  };
  // The counter's step.
  std::uint64_t size = 1;
  for (const BasicBlock *block : loop.blocks())
    size += count_if(*block, [&](const Instruction &each) {
      return readsVariable(each) || isa<StoreInst>(each) || isRoundedInOrder(&each);
    });
  return size;
}

} // namespace

void LoopShapes::force(const Loop &nest) {
  const Loop *own = loopOf(nest.getHeader());
  forced_.insert_range(own->getLoopsInPreorder());
  const auto mayVanish = [&](const Loop *each) {
    return forced_.contains(each) || !readHint(each->getLoopID()).empty();
  };
  for (const Loop *around = own->getParentLoop(); around && all_of(around->getSubLoops(), mayVanish);
       around = around->getParentLoop())
    forced_.insert(around);
}

/// Whether the loop carries a chain that LLVM does not vectorise unasked: of floating point in a register, or
/// through the element that the iteration before stored.
bool LoopShapes::staysScalar(const Loop &loop) {
  const auto feedsNext = [&](Instruction &store) {
    return isa<StoreInst>(store) &&
           any_of(sourcesOf(*store.getOperand(0), loop), [&](const Instruction *source) {
             const auto *address = isa<LoadInst>(source)
                                       ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(source->getOperand(0)))
                                       : nullptr;
             return address && address->getLoop() == &loop &&
                    address->getPostIncExpr(evolution) == evolution.getSCEV(store.getOperand(1));
           });
  };
  return any_of(loop.getHeader()->phis(),
                [&](PHINode &phi) {
                  return phi.getType()->isFloatingPointTy() && any_of(cycleOf(phi, loop), isRoundedInOrder);
                }) ||
         any_of(loop.blocks(), [&](BasicBlock *block) { return any_of(*block, feedsNext); });
}

bool LoopShapes::isForced(const Loop &loop) const {
  return forced_.contains(&loop) || bounded_.contains(&loop) ||
         !outsideGuards(readHint(loop.getLoopID())).empty();
}

bool LoopShapes::isShort(const Loop &loop) {
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  return (trips > 0 && trips <= release::limit::unrolledTrips) || bounded_.contains(&loop);
}

bool LoopShapes::fillsFewPlaces(const Instruction &store, const BasicBlock &later) {
  const auto *bulk = dyn_cast<MemIntrinsic>(&store);
  const SCEV *address = evolution.getSCEV(bulk ? bulk->getRawDest() : store.getOperand(1));
  // An inner loop may have been unrolled already.
  std::uint64_t bytes = count_if(*store.getParent(), [&](const Instruction &each) {
    return &each == &store ||
           (isa<StoreInst>(each) && evolution.getPointerBase(evolution.getSCEV(each.getOperand(1))) ==
                                        evolution.getPointerBase(address));
  });
  bytes *=
      bulk ? 1 : store.getDataLayout().getTypeStoreSize(store.getOperand(0)->getType()).getKnownMinValue();
  std::uint64_t rows = 1;
  for (const Loop *each = loopOf(store.getParent()); each && !each->contains(&later);
       each = each->getParentLoop()) {
    if (bounded_.contains(each) || !movesWith(address, *each))
      continue;
    const unsigned trips = evolution.getSmallConstantMaxTripCount(each);
    bytes *= trips;
    rows *= each->isInnermost() ? 1 : trips;
    const bool fits = each->isInnermost() ? isForced(*each) : rows <= release::limit::unrolledRows;
    if (!isShort(*each) || (!fits && bytes > release::limit::unrolledBytes))
      return false;
  }
  return true;
}

bool LoopShapes::readsFewPlaces(const LoadInst &load, const Instruction &store) {
  const SCEV *address = evolution.getSCEV(load.getOperand(0));
  const std::uint64_t bytes = load.getDataLayout().getTypeStoreSize(load.getType()).getKnownMinValue();
  // Each place takes a load and an instruction that uses it.
  std::uint64_t size = 2;
  for (Loop *each = loopOf(load.getParent()); each && !each->contains(&store) && !isForced(*each);
       each = each->getParentLoop()) {
    if (!movesWith(address, *each) || (each->isInnermost() && mayBePeeled(*each)))
      continue;
    const std::uint64_t lanes =
        each->isInnermost() && !staysScalar(*each) ? divideCeil(widestVectorBytes, std::max(bytes, 1UL)) : 1;
    size *= divideCeil(evolution.getSmallConstantMaxTripCount(each), lanes);
    if (size == 0 || size > release::limit::unrolledUnasked || (lanes == 1 && !fitsUnrolled(*each)))
      return false;
  }
  return true;
}

void LoopShapes::bound(const Loop &tested) {
  const auto countHas = [&](const Loop &loop, function_ref<bool(const SCEV *)> matches) {
    const SCEV *count = evolution.getSymbolicMaxBackedgeTakenCount(&loop);
    return !isa<SCEVCouldNotCompute>(count) && SCEVExprContains(count, matches);
  };
  const auto isShared = [&](const SCEV *part) {
    const auto *moving = dyn_cast<SCEVAddRecExpr>(part);
    return moving
               ? bounded_.contains(moving->getLoop())
               : isa<SCEVUnknown>(part) && countHas(tested, [&](const SCEV *each) { return each == part; });
  };
  for (const Loop *loop : loops.getLoopsInPreorder())
    if (loop == &tested || countHas(*loop, isShared))
      bounded_.insert(loop);
}

bool LoopShapes::splitsOffIterations(Loop &loop) {
  if (!loop.isInnermost())
    return isForced(loop) ? isShort(loop) : fitsUnrolled(loop);
  if (isForced(loop) || !staysScalar(loop))
    return isShort(loop) || evolution.getSmallConstantTripCount(&loop) > 0 || mayBePeeled(loop);
  return fitsUnrolled(loop) || mayBePeeled(loop);
}

/// Whether LLVM may fully unroll, unasked, a loop that it does not vectorise.
bool LoopShapes::fitsUnrolled(const Loop &loop) {
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  return trips > 0 && (trips <= release::limit::simulatedTrips ||
                       trips * leastSizeOf(loop) <= release::limit::unrolledUnasked);
}

/// Whether the first iterations may be put before the loop.
bool LoopShapes::mayBePeeled(Loop &loop) {
  // If no counter starts from a constant, the unroller puts the remainder there.
  const BasicBlock *entry = loop.getLoopPredecessor();
  if (!entry || none_of(loop.getHeader()->phis(), [&](const PHINode &phi) {
        return isa<ConstantInt>(phi.getIncomingValueForBlock(entry));
      }))
    return true;
  TargetTransformInfo::PeelingPreferences peeling{};
  peeling.AllowPeeling = true;
  peeling.PeelProfiledIterations = true;
  computePeelCount(&loop, 1, peeling, 0, dominators, evolution,
                   TargetTransformInfo(loop.getHeader()->getDataLayout()), &assumptions);
  return peeling.PeelCount > 0;
}

} // namespace looptune
