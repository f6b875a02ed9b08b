#include "passes/model/access.h"

#include "support/limits.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionDivision.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include <cmath>

using namespace llvm;

namespace looptune {
namespace {

Type *wordOf(const ScalarEvolution &evolution) {
  return Type::getInt64Ty(evolution.getContext());
}

/// The expression in 64 bits, as it is if none of its narrower parts wraps. Null if it is not linear.
const SCEV *widen(const SCEV *expression, const Loop &loop, ScalarEvolution &evolution, bool &assumesNoWrap) {
  constexpr unsigned narrowest = 32;
  if (evolution.getTypeSizeInBits(expression->getType()) > wordOf(evolution)->getIntegerBitWidth() ||
      expression->getExpressionSize() > mostTermsInAddress)
    return nullptr;
  if (evolution.isLoopInvariant(expression, &loop))
    return evolution.getNoopOrSignExtend(expression, wordOf(evolution));
  if (isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(expression)) {
    const SCEV *narrow = expression->operands().front();
    assumesNoWrap = true;
    return evolution.getTypeSizeInBits(narrow->getType()) >= narrowest
               ? widen(narrow, loop, evolution, assumesNoWrap)
               : nullptr;
  }
  SmallVector<const SCEV *> operands;
  for (const SCEV *operand : expression->operands())
    if (!operands.emplace_back(widen(operand, loop, evolution, assumesNoWrap)))
      return nullptr;
  if (const auto *moving = dyn_cast<SCEVAddRecExpr>(expression))
    return evolution.getAddRecExpr(operands, moving->getLoop(), SCEV::FlagAnyWrap);
  if (isa<SCEVAddExpr>(expression))
    return evolution.getAddExpr(operands);
  return isa<SCEVMulExpr>(expression) ? evolution.getMulExpr(operands) : nullptr;
}

/// Nothing unless it is a constant so small that sums of it cannot overflow.
std::optional<std::int64_t> smallConstant(const SCEV *expression) {
  const auto *constant = dyn_cast<SCEVConstant>(expression);
  return constant && constant->getAPInt().isSignedIntN(48) ? constant->getAPInt().trySExtValue()
                                                           : std::nullopt;
}

} // namespace

Access Access::of(Instruction &instruction, const Loop &loop, ScalarEvolution &evolution) {
  const SCEV *address = evolution.getSCEV(addressOf(instruction));
  const auto *fill = dyn_cast<MemSetInst>(&instruction);
  return {&instruction, address, linearise(address, instruction, loop, evolution),
          fill ? evolution.getNoopOrZeroExtend(evolution.getSCEV(fill->getLength()), wordOf(evolution))
               : evolution.getStoreSizeOfExpr(wordOf(evolution), getLoadStoreType(&instruction))};
}

Access Access::fromBase(Instruction &instruction, const Loop &loop, ScalarEvolution &evolution) {
  Access access = of(instruction, loop, evolution);
  access.linear = evolution.isLoopInvariant(evolution.getPointerBase(access.address), &loop)
                      ? linearise(evolution.removePointerBase(access.address), instruction, loop, evolution)
                      : std::nullopt;
  return access;
}

int Access::direction() const {
  const std::optional<std::int64_t> stride = linear ? smallConstant(linear->stride) : std::nullopt;
  return stride && *stride != 0 && std::abs(*stride) == smallConstant(size)
             ? static_cast<int>(*stride / std::abs(*stride))
             : 0;
}

std::optional<LinearAddress> linearise(const SCEV *address, const Instruction &access, const Loop &loop,
                                       ScalarEvolution &evolution) {
  LinearAddress linear{.stride = evolution.getZero(wordOf(evolution))};
  const SCEV *number =
      address->getType()->isPointerTy() ? evolution.getLosslessPtrToIntExpr(address) : address;
  linear.start =
      isa<SCEVCouldNotCompute>(number) ? nullptr : widen(number, loop, evolution, linear.assumesNoWrap);
  while (linear.start && !evolution.isLoopInvariant(linear.start, &loop)) {
    const auto *moving = dyn_cast<SCEVAddRecExpr>(linear.start);
    if (!moving || !moving->isAffine() || !moving->getLoop()->contains(&access) ||
        !evolution.isLoopInvariant(moving->getOperand(1), &loop))
      return std::nullopt;
    if (moving->getLoop() == &loop)
      linear.stride = moving->getOperand(1);
    else
      linear.inner.emplace_back(moving->getLoop(), moving->getOperand(1));
    linear.start = moving->getStart();
  }
  return linear.start ? std::optional(linear) : std::nullopt;
}

std::optional<Distances> distancesBetween(const Access &one, const Access &other,
                                          ScalarEvolution &evolution) {
  if (!one.linear || !other.linear || one.linear->stride != other.linear->stride ||
      one.linear->stride->isZero())
    return std::nullopt;
  const SCEV *apart = evolution.getMinusSCEV(one.linear->start, other.linear->start);
  const auto gap = smallConstant(apart);
  const auto stride = smallConstant(one.linear->stride);
  const auto ours = smallConstant(one.size);
  const auto theirs = smallConstant(other.size);
  const bool hasInnerLoops = !one.linear->inner.empty() || !other.linear->inner.empty();
  if (gap && stride && ours && theirs && !hasInnerLoops) {
    // They meet at the distance d if  gap - theirs < d * stride < gap + ours.
    const std::int64_t low = *stride > 0 ? *gap - *theirs : *gap + *ours;
    const std::int64_t high = *stride > 0 ? *gap + *ours : *gap - *theirs;
    return Distances{divideFloorSigned(low, *stride) + 1, divideCeilSigned(high, *stride) - 1};
  }
  std::optional<std::int64_t> strides;
  if (gap && stride) {
    strides = std::llround(static_cast<double>(*gap) / static_cast<double>(*stride));
  } else {
    const SCEV *quotient = nullptr;
    const SCEV *remainder = nullptr;
    SCEVDivision::divide(evolution, apart, one.linear->stride, &quotient, &remainder);
    strides = remainder->isZero() || (hasInnerLoops && smallConstant(remainder)) ? smallConstant(quotient)
                                                                                 : std::nullopt;
  }
  return strides ? std::optional(Distances{*strides, *strides, false}) : std::nullopt;
}

std::vector<std::int64_t> entriesOfTable(LoadInst &load) {
  constexpr std::uint64_t largestTable = 4096;
  constexpr unsigned widest = 32;
  auto *table = dyn_cast<GlobalVariable>(getUnderlyingObject(load.getPointerOperand()));
  const DataLayout &layout = load.getDataLayout();
  const std::uint64_t size = layout.getTypeStoreSize(load.getType());
  if (!table || !table->isConstant() || !table->hasDefinitiveInitializer() ||
      !load.getType()->isIntegerTy() || load.getType()->getIntegerBitWidth() > widest ||
      std::min(load.getAlign(), table->getPointerAlignment(layout)) < size)
    return {};
  const std::uint64_t count = layout.getTypeAllocSize(table->getValueType()) / size;
  std::vector<std::int64_t> entries;
  while (count <= largestTable && entries.size() < count) {
    const auto *entry = dyn_cast_or_null<ConstantInt>(ConstantFoldLoadFromConst(
        table->getInitializer(), load.getType(), APInt(64, entries.size() * size), layout));
    if (!entry)
      return {};
    entries.push_back(entry->getSExtValue());
  }
  return entries;
}

Value *addressOf(Instruction &instruction) {
  auto *fill = dyn_cast<MemSetInst>(&instruction);
  return fill ? fill->getRawDest() : getLoadStorePointerOperand(&instruction);
}

Value &objectOf(Instruction &access) {
  auto *object = const_cast<Value *>(getUnderlyingObjectAggressive(addressOf(access)));
  while (auto *frozen = dyn_cast<FreezeInst>(object))
    object = const_cast<Value *>(getUnderlyingObjectAggressive(frozen->getOperand(0)));
  return *object;
}

} // namespace looptune
