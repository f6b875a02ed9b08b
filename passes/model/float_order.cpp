#include "passes/model/float_order.h"

#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/model/data_flow.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Operator.h>
#include <llvm/IR/VFABIDemangler.h>

using namespace llvm;

namespace looptune {
namespace {

bool isStrictArithmetic(const Instruction *instruction) {
  return isa<FPMathOperator>(instruction) && !isa<PHINode, SelectInst>(instruction) &&
         !instruction->hasAllowReassoc();
}

/// `*sum += x` is a reduction once LLVM keeps `*sum` in a register, as it may in any caller.
Instructions cycleThroughMemory(StoreInst &store, const Loop &loop) {
  if (!store.getValueOperand()->getType()->isFPOrFPVectorTy() ||
      !loop.isLoopInvariant(store.getPointerOperand()))
    return {};
  Instructions sources = sourcesOf(*store.getValueOperand(), loop);
  const bool reloads = any_of(sources, [&](const Instruction *source) {
    return getLoadStorePointerOperand(source) == store.getPointerOperand();
  });
  return reloads ? sources : Instructions();
}

/// Whether an addition that may be fused takes the phi's value, in this iteration or in a later one.
bool isAdded(const PHINode &phi, const Loop &loop) {
  SmallSetVector<const Value *, 8> values;
  values.insert(&phi);
  for (std::size_t next = 0; next < values.size(); ++next)
    for (const User *user : values[next]->users()) {
      const auto *step = cast<Instruction>(user);
      if (loop.contains(step) && isa<PHINode, UnaryOperator, FPExtInst>(step))
        values.insert(step);
      else if (loop.contains(step) &&
               is_contained({Instruction::FAdd, Instruction::FSub}, step->getOpcode()) &&
               step->hasAllowContract())
        return true;
    }
  return false;
}

} // namespace

bool isRelaxed(const Instruction &instruction) {
  const auto *math = dyn_cast<FPMathOperator>(&instruction);
  // flang allows contraction by default, so that flag is no permission from the user. Verification requires
  // identical bits of such loops.
  return math && (math->hasAllowReassoc() || math->hasAllowReciprocal() || math->hasApproxFunc() ||
                  (math->hasAllowContract() && !isFortran(*instruction.getModule())));
}

bool isFusibleProduct(const Value *value) {
  const auto *product = dyn_cast<Instruction>(value);
  // LLVM looks through a negation or a widening.
  if (product && isa<UnaryOperator, FPExtInst>(product))
    return isFusibleProduct(product->getOperand(0));
  return product && product->getOpcode() == Instruction::FMul && product->hasAllowContract();
}

bool hasVectorVariant(const Instruction &instruction, const TargetLibraryInfo *library) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && (call->hasFnAttr(VFABI::MappingsAttrName) ||
                  (library && call->getCalledFunction() &&
                   library->isFunctionVectorizable(call->getCalledFunction()->getName())));
}

FloatOrder::FloatOrder(const Loop &loop) {
  const auto note = [&](Value *value, const Instructions &cycle) {
    if (cycle.empty())
      return;
    if (!strict)
      accumulator = value;
    strict |= any_of(cycle, isStrictArithmetic);
  };
  for (PHINode &phi : loop.getHeader()->phis())
    if (phi.getType()->isFPOrFPVectorTy()) {
      note(&phi, cycleOf(phi, loop));
      carriesProduct |= any_of(phi.incoming_values(), [&](const Use &use) {
        return loop.contains(phi.getIncomingBlock(use)) && isFusibleProduct(use) && isAdded(phi, loop);
      });
    }

  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      if (auto *store = dyn_cast<StoreInst>(&instruction))
        note(store->getPointerOperand(), cycleThroughMemory(*store, loop));
      relaxed |= isRelaxed(instruction) || hasVectorVariant(instruction, nullptr);
    }
}

bool FloatOrder::changedBy(const Hint &hint, const Hint &written) const {
  return relaxed || carriesProduct ||
         (accumulator && (mayNeed(hint, Safety::Reassoc) || mayNeed(written, Safety::Reassoc)));
}

} // namespace looptune
