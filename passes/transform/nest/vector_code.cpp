#include "passes/transform/nest/vector_code.h"

#include "passes/analysis/calls.h"
#include "passes/transform/flags/opaque.h"
#include "passes/transform/nest/columns.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether a vector of the type lies in memory as an array of it does.
bool isLane(Type *type) {
  return type->isFloatTy() || type->isDoubleTy() || type->isPointerTy() ||
         (type->isIntegerTy() && is_contained({8U, 16U, 32U, 64U}, type->getIntegerBitWidth()));
}

bool hasVectorForm(const Instruction &instruction, const Lanes &lanes) {
  if (isa<LoadInst, StoreInst>(instruction))
    return isLane(getLoadStoreType(&instruction));
  const auto isElement = [](const Value *value) {
    return isLane(value->getType()) || value->getType()->isIntegerTy();
  };
  if (const auto *call = dyn_cast<CallInst>(&instruction))
    return (isElement(call) && all_of(call->args(), isElement) &&
            (isHold(*call) || isSafeToSpeculativelyExecute(call) ||
             errnoValuesOf(*call) != ErrnoValues::Unknown || !lanes.masks.contains(call->getParent())));
  return isa<BranchInst, SwitchInst>(instruction) ||
         (isa<PHINode, BinaryOperator, UnaryOperator, CastInst, CmpInst, SelectInst, GetElementPtrInst,
              FreezeInst>(instruction) &&
          isElement(&instruction) && all_of(instruction.operand_values(), isElement));
}

} // namespace

std::string obstacleToVectors(const Loop &loop, const Lanes &lanes) {
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &instruction : *block)
      if (lanes.varies(&instruction) && !isAssumeLikeIntrinsic(&instruction) &&
          !hasVectorForm(instruction, lanes))
        return std::string("it has a `") + instruction.getOpcodeName() + "` that has no vector form";
  return "";
}

VectorCode::Variables VectorCode::newVariables(const Value &value) const {
  return {group_.lanes.irregular.contains(&value) ? nullptr : group_.newVariable(value.getType()),
          group_.lanes.varies(&value) ? group_.newVariable(vectorType(value.getType())) : nullptr};
}

VectorCode::Variables VectorCode::variablesOf(const Value &value) {
  const auto [found, isNew] = variables_.try_emplace(&value);
  if (isNew)
    found->second = newVariables(value);
  return found->second;
}

Value *VectorCode::scalarOf(Value *value) {
  return group_.loop.isLoopInvariant(value) ? value : load(variablesOf(*value).scalar);
}

Value *VectorCode::vectorOf(Value *value) {
  if (Value *known = inBlock_.lookup(value))
    return known;
  Value *vector = group_.lanes.varies(value) ? load(variablesOf(*value).vector)
                                             : ir_.CreateVectorSplat(group_.size, scalarOf(value));
  return silencer_ ? inBlock_[value] = vector : vector;
}

void VectorCode::silenceOutside(Value *mask) {
  inBlock_.clear();
  silencer_.reset();
  if (mask)
    silencer_.emplace(veil(ir_, mask));
}

Instruction *VectorCode::copyWith(Instruction &instruction, function_ref<Value *(Value *)> operandOf,
                                  Type *type) {
  Instruction *copy = instruction.clone();
  for (Use &use : copy->operands())
    use.set(operandOf(use));
  if (type)
    copy->mutateType(type);
  // A lane that does not run may pass poison.
  copy->dropUBImplyingAttrsAndMetadata();
  copyMetadata(group_.plan.model, instruction, *copy);
  return ir_.Insert(copy);
}

void VectorCode::write(Instruction &instruction, Value *mask) {
  if (isAssumeLikeIntrinsic(&instruction))
    return;
  if (instruction.getType()->isVoidTy()) {
    if (isa<StoreInst>(instruction))
      widenAccess(instruction, mask);
    return;
  }
  const Variables variables = variablesOf(instruction);
  if (variables.vector) {
    StoreInst *kept = ir_.CreateStore(widen(instruction, mask), variables.vector);
    if (auto *wide = dyn_cast<Instruction>(kept->getValueOperand()); wide && silencer_) {
      silencer_->silence(*wide);
      inBlock_[&instruction] = kept->getValueOperand();
    }
  }
  if (!variables.scalar)
    return;
  Instruction *scalar = copyWith(instruction, [&](Value *operand) { return scalarOf(operand); });
  // The first lane's address is needed even where that lane does not run.
  // There the bits of a disjoint `or` may meet, and strides were found by reading it as a sum.
  const auto *joined = dyn_cast<PossiblyDisjointInst>(scalar);
  Value *value = mask && joined && joined->isDisjoint()
                     ? ir_.CreateAdd(scalar->getOperand(0), scalar->getOperand(1))
                     : scalar;
  if (mask)
    scalar->dropPoisonGeneratingFlags();
  ir_.CreateStore(value, variables.scalar);
}

Value *VectorCode::widen(Instruction &instruction, Value *mask) {
  if (isa<LoadInst>(instruction))
    return widenAccess(instruction, mask);
  if (auto *call = dyn_cast<CallInst>(&instruction))
    return widenCall(*call, mask);
  // An address keeps its uniform parts as scalars, as the number of a struct's field must be.
  const bool isAddress = isa<GetElementPtrInst>(instruction);
  Instruction *copy = copyWith(
      instruction,
      [&](Value *operand) {
        return isAddress && !group_.lanes.varies(operand) ? scalarOf(operand) : vectorOf(operand);
      },
      vectorType(instruction.getType()));
  if (mask && copy->isIntDivRem() && !isSafeToSpeculativelyExecute(&instruction))
    copy->setOperand(
        1, IRBuilder<>(copy).CreateSelect(mask, copy->getOperand(1), ConstantInt::get(copy->getType(), 1)));
  return copy;
}

Value *VectorCode::strideOf(const Instruction &access) const {
  return group_.lanes.irregular.contains(getLoadStorePointerOperand(&access))
             ? nullptr
             : group_.plan.strides.lookup(&access);
}

Value *VectorCode::repeat(Instruction &instruction, Value *mask) {
  Value *result = isa<StoreInst>(instruction) ? nullptr : PoisonValue::get(vectorType(instruction.getType()));
  const auto harmless = instruction.getType()->isFloatingPointTy() ? opaqueNan : opaqueZero;
  for (unsigned lane = 0; lane < group_.size; ++lane) {
    Instruction *one = copyWith(instruction, [&](Value *operand) {
      if (mask && operand->getType()->isFloatingPointTy())
        return ir_.CreateExtractElement(
            ir_.CreateSelect(mask, vectorOf(operand),
                             harmless(*ir_.GetInsertBlock()->getParent(), vectorType(operand->getType()))),
            lane);
      if (!group_.lanes.varies(operand))
        return scalarOf(operand);
      Value *stride = operand == getLoadStorePointerOperand(&instruction) ? strideOf(instruction) : nullptr;
      return stride ? ir_.CreatePtrAdd(scalarOf(operand), ir_.CreateMul(stride, ir_.getInt64(lane)))
                    : ir_.CreateExtractElement(vectorOf(operand), lane);
    });
    if (isa<LoadInst, StoreInst>(one))
      markLane(*one, lane);
    result = result ? ir_.CreateInsertElement(result, one, lane) : nullptr;
  }
  return result;
}

Value *VectorCode::widenCall(CallInst &call, Value *mask) {
  // Other intrinsics have no vector instruction, or may become calls of a library that rounds differently.
  const bool isExact =
      isa<MinMaxIntrinsic, SaturatingInst>(call) ||
      is_contained<std::initializer_list<Intrinsic::ID>, Intrinsic::ID>(
          {Intrinsic::fmuladd, Intrinsic::fma, Intrinsic::sqrt, Intrinsic::fabs, Intrinsic::copysign,
           Intrinsic::minnum, Intrinsic::maxnum, Intrinsic::floor, Intrinsic::ceil, Intrinsic::trunc,
           Intrinsic::rint, Intrinsic::nearbyint, Intrinsic::abs, Intrinsic::ctpop, Intrinsic::bswap,
           Intrinsic::fshl, Intrinsic::fshr},
          call.getIntrinsicID());
  if (!isExact)
    return isHold(call) ? hold(ir_, vectorOf(call.getArgOperand(0))) : repeat(call, mask);
  SmallVector<Value *> arguments;
  for (Value *argument : call.args())
    arguments.push_back(isVectorIntrinsicWithScalarOpAtArg(call.getIntrinsicID(), arguments.size(), nullptr)
                            ? argument
                            : vectorOf(argument));
  return ir_.CreateIntrinsic(call.getIntrinsicID(), {vectorType(call.getType())}, arguments,
                             isa<FPMathOperator>(call) ? &call : nullptr);
}

Value *VectorCode::widenAccess(Instruction &access, Value *mask) {
  Value *pointer = getLoadStorePointerOperand(&access);
  Type *type = vectorType(getLoadStoreType(&access));
  const Align alignment = getLoadStoreAlignment(&access);
  const auto size =
      static_cast<std::int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
  const auto *constant = dyn_cast_or_null<ConstantInt>(strideOf(access));
  const std::int64_t stride = constant ? constant->getSExtValue() : 0;
  const bool adjacent = stride == size || stride == -size;
  if (!adjacent && !mask)
    return repeat(access);
  const auto inMemoryOrder = [&](Value *vector) {
    return vector && stride == -size ? ir_.CreateVectorReverse(vector) : vector;
  };
  Value *stored = isa<StoreInst>(access) ? inMemoryOrder(vectorOf(access.getOperand(0))) : nullptr;
  mask = inMemoryOrder(mask);
  Value *address = adjacent ? ir_.CreatePtrAdd(scalarOf(pointer),
                                               ir_.getInt64(stride < 0 ? stride * (group_.size - 1) : 0))
                            : vectorOf(pointer);
  Instruction *made = nullptr;
  if (!adjacent)
    made = stored ? ir_.CreateMaskedScatter(stored, address, alignment, mask)
                  : ir_.CreateMaskedGather(type, address, alignment, mask);
  else if (mask)
    made = stored ? ir_.CreateMaskedStore(stored, address, alignment, mask)
                  : ir_.CreateMaskedLoad(type, address, alignment, mask);
  else if (stored)
    made = ir_.CreateAlignedStore(stored, address, alignment);
  else
    made = ir_.CreateAlignedLoad(type, address, alignment);
  copyMetadata(group_.plan.model, access, *made);
  return stored ? made : inMemoryOrder(made);
}

} // namespace looptune
