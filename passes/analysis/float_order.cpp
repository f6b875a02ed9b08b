#include "passes/analysis/float_order.h"

#include "passes/analysis/data_flow.h"
#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"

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

} // namespace

bool isRelaxed(const Instruction &instruction) {
  const auto *math = dyn_cast<FPMathOperator>(&instruction);
  // flang allows contraction by default, so that flag is no permission from the user. Verification requires
  // identical bits of such loops.
  return math && (math->hasAllowReassoc() || math->hasAllowReciprocal() || math->hasApproxFunc() ||
                  (math->hasAllowContract() && !isFortran(*instruction.getModule())));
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
    if (phi.getType()->isFPOrFPVectorTy())
      note(&phi, cycleOf(phi, loop));

  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block) {
      if (auto *store = dyn_cast<StoreInst>(&instruction))
        note(store->getPointerOperand(), cycleThroughMemory(*store, loop));
      relaxed |= isRelaxed(instruction) || hasVectorVariant(instruction, nullptr);
    }
}

bool FloatOrder::changedBy(const Hint &hint, const Hint &written) const {
  return relaxed || (accumulator && (mayNeed(hint, Safety::Reassoc) || mayNeed(written, Safety::Reassoc)));
}

} // namespace looptune
