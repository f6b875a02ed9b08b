#include "passes/transform/flags/silencer.h"

#include "passes/exactness/float_flags.h"
#include "passes/exactness/open_choices.h"
#include "passes/transform/flags/opaque.h"

#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

Intrinsic::ID intrinsicOf(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

/// The operands of which one NaN makes the result a NaN, with no flag. A multiply-add may round its product.
MutableArrayRef<Use> operandsThatPassNan(Instruction &instruction) {
  const MutableArrayRef<Use> all(instruction.op_begin(), instruction.op_end());
  if (!instruction.getType()->isFPOrFPVectorTy())
    return {};
  if (isa<BinaryOperator>(instruction) ||
      is_contained({Intrinsic::fma, Intrinsic::fmuladd}, intrinsicOf(instruction)))
    return all.take_front(2);
  return isa<UnaryOperator, FPExtInst, FPTruncInst>(instruction) || isHold(instruction) ||
                 is_contained({Intrinsic::sqrt, Intrinsic::fabs}, intrinsicOf(instruction))
             ? all.take_front()
             : MutableArrayRef<Use>();
}

} // namespace

void Silencer::giveNan(Instruction &operation, MutableArrayRef<Use> operands) {
  // A phi may be a sum, whose chain should stay short. A number that all lanes share needs no register.
  const auto rank = [&](const Use &use) {
    return std::tuple(replacements_.contains(use), !isa<Constant>(use), !isa<PHINode>(use),
                      !isa<ShuffleVectorInst>(use));
  };
  Value *chosen =
      *max_element(operands, [&](const Use &one, const Use &other) { return rank(one) < rank(other); });
  Value *&replacement = replacements_[chosen];
  if (!replacement || cast<Instruction>(replacement)->getParent() != operation.getParent())
    replacement = IRBuilder<>(&operation)
                      .CreateSelect(runs_, chosen, opaqueNan(*operation.getFunction(), chosen->getType()));
  operation.replaceUsesOfWith(chosen, replacement);
}

void Silencer::silence(Instruction &instruction) {
  const MutableArrayRef<Use> passing = operandsThatPassNan(instruction);
  if (any_of(passing, [&](const Use &use) { return nans_.contains(use); })) {
    nans_.insert(&instruction);
  } else if (!mayRaiseFlag(instruction) || compareQuietly(instruction)) {
    return;
  } else if (!passing.empty()) {
    giveNan(instruction, passing);
    nans_.insert(&instruction);
  } else {
    // A NaN has no integer, and x86 signals on one in a maximum.
    const bool needsNumber =
        !instruction.getType()->isFPOrFPVectorTy() ||
        is_contained<std::initializer_list<Intrinsic::ID>, Intrinsic::ID>(
            {Intrinsic::maximum, Intrinsic::minimum, Intrinsic::maximumnum, Intrinsic::minimumnum},
            intrinsicOf(instruction));
    for (Use &use : instruction.operands())
      if (use->getType()->isFPOrFPVectorTy() && !isa<Constant>(use))
        use.set(IRBuilder<>(&instruction)
                    .CreateSelect(
                        runs_, use,
                        (needsNumber ? opaqueZero : opaqueNan)(*instruction.getFunction(), use->getType())));
  }
}

void veilComparison(Instruction &comparison) {
  if (isVeiled(comparison))
    return;
  IRBuilder<> ir(comparison.getNextNode());
  ir.SetCurrentDebugLocation(comparison.getDebugLoc());
  Value *veiled = veil(ir, &comparison);
  comparison.replaceUsesWithIf(
      veiled, [&](const Use &use) { return use.getUser() != cast<User>(veiled)->getOperand(0); });
}

bool compareQuietly(Instruction &instruction) {
  if (comparesBySize(instruction)) {
    veilComparison(instruction);
    return true;
  }
  if (!is_contained({Intrinsic::maxnum, Intrinsic::minnum}, intrinsicOf(instruction)))
    return false;
  veilComparison(spellOutExtreme(instruction));
  return true;
}

} // namespace looptune
