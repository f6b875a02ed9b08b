#include "passes/transform/emit/vector_code.h"

#include "passes/calls/calls.h"
#include "passes/calls/vector_math.h"
#include "passes/transform/flags/opaque.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace looptune {
namespace {

using Form = LaneRecipe::Form;

/// Square blocks lie side by side in the vectors. Each round interleaves two rows, as `unpcklps` and
/// `unpckhps` do.
SmallVector<Value *> transposed(IRBuilder<> &ir, SmallVector<Value *> rows, int lanes) {
  const int side = static_cast<int>(rows.size());
  for (int round = 1; round < side; round *= 2) {
    SmallVector<Value *> next;
    for (int row = 0; row < side; ++row) {
      SmallVector<int> mask;
      for (int lane = 0; lane < lanes; ++lane)
        mask.push_back((lane / side * side) + (row % 2 * side / 2) + (lane % side / 2) + (lane % 2 * lanes));
      next.push_back(ir.CreateShuffleVector(rows[row / 2], rows[(row / 2) + (side / 2)], mask));
    }
    rows = std::move(next);
  }
  return rows;
}

} // namespace

VectorCode::Storage VectorCode::newStorage(const Value &value) const {
  if (body_.lanes.varies(&value) && !VectorType::isValidElementType(value.getType()))
    return {};
  return {body_.lanes.irregular.contains(&value) ? nullptr : variables_.make(value.getType()),
          body_.lanes.varies(&value) ? variables_.make(vectorType(value.getType())) : nullptr};
}

VectorCode::Storage VectorCode::storageOf(const Value &value) {
  const auto [found, isNew] = storage_.try_emplace(&value);
  if (isNew)
    found->second = newStorage(value);
  return found->second;
}

Value *VectorCode::scalarOf(Value *value) {
  return body_.loop->isLoopInvariant(value) ? value : load(storageOf(*value).scalar);
}

Value *VectorCode::vectorOf(Value *value) {
  if (Value *known = inBlock_.lookup(value))
    return known;
  Value *vector = body_.lanes.varies(value) ? load(storageOf(*value).vector)
                                            : ir_.CreateVectorSplat(width_, scalarOf(value));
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
  copyMetadata(body_.declaresScopes, instruction, *copy);
  return ir_.Insert(copy);
}

void VectorCode::write(Instruction &instruction, Value *mask) {
  if (isAssumeLikeIntrinsic(&instruction))
    return;
  if (instruction.getType()->isVoidTy()) {
    if (isa<StoreInst>(instruction))
      writeLanes(instruction, mask);
    return;
  }
  const Storage storage = storageOf(instruction);
  if (storage.vector) {
    StoreInst *kept = ir_.CreateStore(writeLanes(instruction, mask), storage.vector);
    if (auto *wide = dyn_cast<Instruction>(kept->getValueOperand()); wide && silencer_) {
      silencer_->silence(*wide);
      inBlock_[&instruction] = kept->getValueOperand();
    }
  }
  if (!storage.scalar)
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
  ir_.CreateStore(value, storage.scalar);
}

Value *VectorCode::writeLanes(Instruction &instruction, Value *mask) {
  switch (const Form form = body_.recipes.at(&instruction).form) {
  case Form::Consecutive:
  case Form::Reversed:
  case Form::Gather:
    return widenAccess(instruction, form, mask);
  case Form::Interleaved:
    return interleave(instruction, mask);
  case Form::Packed:
    return pack(cast<StoreInst>(instruction), mask);
  case Form::RowBlock:
    return tripOfBlock_ && isInBlocks(instruction) ? writeRowBlock(instruction, *tripOfBlock_)
                                                   : repeat(instruction);
  case Form::Replicate:
  case Form::LaneByLane:
    return mask ? callWhere(mask, instruction, Constant::getNullValue(vectorType(instruction.getType())))
                : repeat(instruction);
  case Form::Math:
    return computeMath(cast<CallInst>(instruction), mask);
  case Form::Widen:
  case Form::Uniform:
    break;
  }
  return isa<CallInst>(instruction) ? widenCall(cast<CallInst>(instruction)) : widen(instruction, mask);
}

Value *VectorCode::widen(Instruction &instruction, Value *mask) {
  // An address keeps its uniform parts as scalars, as the number of a struct's field must be.
  const bool isAddress = isa<GetElementPtrInst>(instruction);
  Instruction *copy = copyWith(
      instruction,
      [&](Value *operand) {
        return isAddress && !body_.lanes.varies(operand) ? scalarOf(operand) : vectorOf(operand);
      },
      vectorType(instruction.getType()));
  if (mask && copy->isIntDivRem() && !isSafeToSpeculativelyExecute(&instruction))
    copy->setOperand(
        1, IRBuilder<>(copy).CreateSelect(mask, copy->getOperand(1), ConstantInt::get(copy->getType(), 1)));
  return copy;
}

void VectorCode::startGroup() {
  if (body_.ordersErrno)
    ir_.CreateStore(ir_.getInt64(0), failedLane_ = variables_.make(ir_.getInt64Ty()));
}

/// Each lane makes its calls in their order. So a value of errno stands unless a later lane has set one.
Value *VectorCode::callInOrderOfErrno(Instruction &call, Value *lane, LaneReader valueIn) {
  Value *place = writeErrnoAddress(ir_);
  Value *before = ir_.CreateLoad(ir_.getInt32Ty(), place);
  ir_.CreateStore(ir_.getInt32(0), place);
  Value *result = copyWith(call, valueIn);
  Value *set = ir_.CreateLoad(ir_.getInt32Ty(), place);
  Value *latest = load(failedLane_);
  Value *stands = ir_.CreateAnd(ir_.CreateIsNotNull(set), ir_.CreateICmpUGE(lane, latest));
  ir_.CreateStore(ir_.CreateSelect(stands, set, before), place);
  ir_.CreateStore(ir_.CreateSelect(stands, lane, latest), failedLane_);
  return result;
}

Value *VectorCode::writeForOneLane(Instruction &instruction, Value *lane, LaneReader valueIn) {
  if (failedLane_ && isa<CallInst>(instruction) && instruction.mayWriteToMemory())
    return callInOrderOfErrno(instruction, lane, valueIn);
  if (isHalfOfSincos(instruction))
    return writeHalfOfSincos(ir_, instruction, valueIn(instruction.getOperand(0)));
  if (!isPartOfCall(instruction))
    return copyWith(instruction, valueIn);
  Value *whole = copyWith(*cast<Instruction>(instruction.getOperand(0)), valueIn);
  return copyWith(instruction, [&](Value *operand) { return isa<Constant>(operand) ? operand : whole; });
}

Value *VectorCode::repeat(Instruction &instruction) {
  Value *result = isa<StoreInst>(instruction) ? nullptr : PoisonValue::get(vectorType(instruction.getType()));
  for (unsigned lane = 0; lane < width_; ++lane) {
    Value *one = writeForOneLane(instruction, ir_.getInt64(lane),
                                 [&](Value *operand) { return inLane(instruction, operand, lane); });
    result = result ? ir_.CreateInsertElement(result, one, lane) : nullptr;
  }
  return result;
}

AllocaInst *VectorCode::spill(Value *vector) {
  Type *type = vector->getType();
  if (type->isIntOrIntVectorTy())
    type = type->getWithNewBitWidth(std::max<unsigned>(PowerOf2Ceil(type->getScalarSizeInBits()), CHAR_BIT));
  AllocaInst *place =
      IRBuilder<>(&ir_.GetInsertBlock()->getParent()->getEntryBlock().front()).CreateAlloca(type);
  place->setAlignment(std::min(place->getAlign(), Align::Constant<64>()));
  ir_.CreateAlignedStore(ir_.CreateZExt(vector, type), place, place->getAlign());
  return place;
}

void VectorCode::forEachLane(Value *mask, function_ref<void(Value *, LaneReader)> writeTurn) {
  Value *bits = ir_.CreateZExt(ir_.CreateBitCast(mask, ir_.getIntNTy(width_)), ir_.getInt64Ty());
  BasicBlock *before = ir_.GetInsertBlock();
  BasicBlock *header = BasicBlock::Create(ir_.getContext(), "", before->getParent(), before->getNextNode());
  BasicBlock *after = BasicBlock::Create(ir_.getContext(), "", before->getParent(), header->getNextNode());
  BranchInst *entry = ir_.CreateCondBr(ir_.CreateIsNull(bits), after, header);
  ir_.SetInsertPoint(header);
  PHINode *left = ir_.CreatePHI(ir_.getInt64Ty(), 2);
  Value *lane = ir_.CreateBinaryIntrinsic(Intrinsic::cttz, left, ir_.getTrue());
  DenseMap<const Value *, AllocaInst *> places;
  writeTurn(lane, [&](Value *value) {
    if (!body_.lanes.varies(value))
      return scalarOf(value);
    if (!places.contains(value)) {
      const IRBuilder<>::InsertPointGuard guard(ir_);
      ir_.SetInsertPoint(entry);
      places[value] = spill(vectorOf(value));
    }
    Type *element = places[value]->getAllocatedType()->getScalarType();
    return ir_.CreateTrunc(ir_.CreateLoad(element, ir_.CreateGEP(element, places[value], lane)),
                           value->getType());
  });
  Value *rest = ir_.CreateAnd(left, ir_.CreateSub(left, ir_.getInt64(1)));
  left->addIncoming(bits, before);
  left->addIncoming(rest, ir_.GetInsertBlock());
  ir_.CreateCondBr(ir_.CreateIsNull(rest), after, header)
      ->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));
  ir_.SetInsertPoint(after);
}

Value *VectorCode::computeMath(CallInst &call, Value *mask) {
  SmallVector<Value *, 2> arguments;
  for (Value *argument : call.args())
    arguments.push_back(vectorOf(argument));
  const MathResult result = writeVectorMath(ir_, resolveCall(call).function, arguments);
  return callWhere(mask ? ir_.CreateAnd(mask, result.isInDoubt) : result.isInDoubt, call, result.value);
}

Value *VectorCode::callWhere(Value *mask, Instruction &call, Value *others) {
  AllocaInst *results = spill(others);
  Type *element = results->getAllocatedType()->getScalarType();
  forEachLane(mask, [&](Value *lane, LaneReader valueIn) {
    Value *result = ir_.CreateZExt(writeForOneLane(call, lane, valueIn), element);
    ir_.CreateStore(result, ir_.CreateGEP(element, results, lane));
  });
  return ir_.CreateTrunc(ir_.CreateAlignedLoad(results->getAllocatedType(), results, results->getAlign()),
                         vectorType(call.getType()));
}

Value *VectorCode::inLane(Instruction &user, Value *operand, unsigned lane) {
  if (!body_.lanes.varies(operand))
    return scalarOf(operand);
  Value *stride = operand == getLoadStorePointerOperand(&user) ? strides_.lookup(&user) : nullptr;
  return stride ? ir_.CreatePtrAdd(scalarOf(operand), ir_.CreateMul(stride, ir_.getInt64(lane)))
                : ir_.CreateExtractElement(vectorOf(operand), lane);
}

bool VectorCode::isInBlocks(const Instruction &instruction) const {
  return body_.recipes.lookup(&instruction).form == Form::RowBlock &&
         width_ % tripsPerBlock(instruction) == 0;
}

Value *VectorCode::writeRowBlock(Instruction &access, unsigned trip) {
  const unsigned side = tripsPerBlock(access);
  const unsigned column = body_.recipes.at(&access).descends ? side - 1 - (trip % side) : trip % side;
  const std::int64_t below = std::int64_t{column} * (rowBlockBytes / side);
  const Align alignment = commonAlignment(getLoadStoreAlignment(&access), below);
  const auto startOf = [&](unsigned lane) {
    return ir_.CreatePtrAdd(inLane(access, getLoadStorePointerOperand(&access), lane), ir_.getInt64(-below));
  };
  SmallVector<Value *> &columns = columns_[&access];
  columns.resize(side);
  if (isa<StoreInst>(access)) {
    columns[column] = vectorOf(access.getOperand(0));
    if (trip % side < side - 1)
      return nullptr;
    const SmallVector<Value *> rows = transposed(ir_, columns, static_cast<int>(width_));
    for (unsigned lane = 0; lane < width_; ++lane) {
      Value *part =
          ir_.CreateShuffleVector(rows[lane % side], createSequentialMask(lane / side * side, side, 0));
      copyMetadata(body_.declaresScopes, access, *ir_.CreateAlignedStore(part, startOf(lane), alignment));
    }
    return nullptr;
  }
  for (unsigned row = 0; row < side && trip % side == 0; ++row) {
    SmallVector<Value *> parts;
    for (unsigned lane = row; lane < width_; lane += side) {
      parts.push_back(
          ir_.CreateAlignedLoad(FixedVectorType::get(access.getType(), side), startOf(lane), alignment));
      copyMetadata(body_.declaresScopes, access, *cast<Instruction>(parts.back()));
    }
    columns[row] = parts.size() > 1 ? concatenateVectors(ir_, parts) : parts[0];
  }
  if (trip % side == 0)
    columns = transposed(ir_, columns, static_cast<int>(width_));
  return columns[column];
}

Value *VectorCode::interleave(Instruction &access, Value *mask) {
  Type *element = getLoadStoreType(&access);
  const auto size = static_cast<std::int64_t>(access.getDataLayout().getTypeStoreSize(element));
  const auto count = static_cast<unsigned>(body_.recipes.at(&access).stride.constant().value_or(0) / size);
  // The fields may have types of their own.
  const auto describe = [&](Instruction *made) {
    copyMetadata(body_.declaresScopes, access, *made);
    made->setMetadata(LLVMContext::MD_tbaa, nullptr);
    return made;
  };
  if (const std::vector<StoreInst *> &fields = body_.recipes.at(&access).fields; !fields.empty()) {
    const auto values =
        to_vector(map_range(fields, [&](StoreInst *each) { return vectorOf(each->getValueOperand()); }));
    Value *merged =
        ir_.CreateShuffleVector(concatenateVectors(ir_, values), createInterleaveMask(width_, count));
    return describe(ir_.CreateAlignedStore(merged, scalarOf(fields.front()->getPointerOperand()),
                                           fields.front()->getAlign()));
  }
  if (mask) {
    // LLVM spreads a mask well only over one register.
    constexpr std::int64_t widestBytes = 64;
    const auto lanes = static_cast<unsigned>(std::min<std::int64_t>(width_, widestBytes / size));
    // The loads of all the fields are alike, and LLVM makes one of them.
    const std::optional<unsigned> field = body_.recipes.at(&access).field;
    const auto loadPart = [&](Value *own, unsigned first, unsigned part) {
      SmallVector<int> spread;
      for (unsigned at = part * lanes; at < (part + 1) * lanes; ++at)
        spread.push_back(static_cast<int>(field || at % count == 0 ? at / count : lanes));
      const std::int64_t offset = std::int64_t{(first * count) + (part * lanes)} - field.value_or(0);
      return describe(ir_.CreateMaskedLoad(
          FixedVectorType::get(element, lanes),
          ir_.CreatePtrAdd(scalarOf(getLoadStorePointerOperand(&access)), ir_.getInt64(offset * size)),
          commonAlignment(getLoadStoreAlignment(&access), size),
          ir_.CreateShuffleVector(own, Constant::getNullValue(own->getType()), spread)));
    };
    SmallVector<Value *> picked;
    for (unsigned first = 0; first < width_; first += lanes) {
      Value *own = ir_.CreateShuffleVector(mask, createSequentialMask(first, lanes, 0));
      SmallVector<Value *> parts;
      for (unsigned part = 0; part < count; ++part)
        parts.push_back(loadPart(own, first, part));
      picked.push_back(ir_.CreateShuffleVector(concatenateVectors(ir_, parts),
                                               createStrideMask(field.value_or(0), count, lanes)));
    }
    return picked.size() > 1 ? concatenateVectors(ir_, picked) : picked[0];
  }
  // The second half ends with the last lane's element, since nothing need lie beyond that.
  const unsigned half = width_ * count / 2;
  const unsigned second = ((width_ - 1) * count) + 1 - half;
  const auto loadFrom = [&](unsigned at) {
    Value *address = ir_.CreatePtrAdd(scalarOf(getLoadStorePointerOperand(&access)), ir_.getInt64(at * size));
    return describe(ir_.CreateAlignedLoad(FixedVectorType::get(element, half), address,
                                          commonAlignment(getLoadStoreAlignment(&access), size)));
  };
  SmallVector<int> picked;
  for (unsigned at = 0; at < width_ * count; at += count)
    picked.push_back(static_cast<int>(at < half ? at : half + at - second));
  Value *first = loadFrom(0);
  return ir_.CreateShuffleVector(first, loadFrom(second), picked);
}

Value *VectorCode::pack(StoreInst &store, Value *mask) {
  // LLVM 22 misaligns a store when it has to split a compression, so each one here fits any register.
  constexpr unsigned mostBits = 256;
  constexpr unsigned narrowest = 32;
  Type *element = store.getValueOperand()->getType();
  const unsigned bits = store.getDataLayout().getTypeSizeInBits(element);
  const unsigned lanes = std::min(width_, mostBits / std::max(bits, narrowest));
  Type *counts = FixedVectorType::get(ir_.getInt32Ty(), lanes);
  Value *all = vectorOf(store.getValueOperand());
  Value *address = scalarOf(store.getPointerOperand());
  for (unsigned first = 0; first < width_; first += lanes) {
    const auto partOf = [&](Value *vector) {
      return ir_.CreateShuffleVector(vector, createSequentialMask(first, lanes, 0));
    };
    Value *values = bits < narrowest ? ir_.CreateZExt(partOf(all), counts) : partOf(all);
    Value *kept = partOf(mask);
    values = ir_.CreateIntrinsic(Intrinsic::experimental_vector_compress, {values->getType()},
                                 {values, kept, PoisonValue::get(values->getType())});
    values = ir_.CreateTrunc(values, FixedVectorType::get(element, lanes));
    Value *count = ir_.CreateAddReduce(ir_.CreateZExt(kept, counts));
    Value *filled = ir_.CreateICmpULT(ir_.CreateStepVector(counts), ir_.CreateVectorSplat(lanes, count));
    copyMetadata(body_.declaresScopes, store,
                 *ir_.CreateMaskedStore(values, address, store.getAlign(), filled));
    address = ir_.CreateGEP(element, address, count);
  }
  return nullptr;
}

Value *VectorCode::widenCall(CallInst &call) {
  if (isHold(call))
    return hold(ir_, vectorOf(call.getArgOperand(0)), &call);
  SmallVector<Value *> arguments;
  for (Value *argument : call.args())
    arguments.push_back(isVectorIntrinsicWithScalarOpAtArg(call.getIntrinsicID(), arguments.size(), nullptr)
                            ? argument
                            : vectorOf(argument));
  return ir_.CreateIntrinsic(call.getIntrinsicID(), {vectorType(call.getType())}, arguments,
                             isa<FPMathOperator>(call) ? &call : nullptr);
}

Value *VectorCode::widenAccess(Instruction &access, Form form, Value *mask) {
  Value *pointer = getLoadStorePointerOperand(&access);
  Type *type = vectorType(getLoadStoreType(&access));
  const Align alignment = getLoadStoreAlignment(&access);
  const auto inMemoryOrder = [&](Value *vector) {
    return vector && form == Form::Reversed ? ir_.CreateVectorReverse(vector) : vector;
  };
  Value *stored = isa<StoreInst>(access) ? inMemoryOrder(vectorOf(access.getOperand(0))) : nullptr;
  mask = inMemoryOrder(mask);
  Value *address = form == Form::Gather ? vectorOf(pointer) : scalarOf(pointer);
  if (form == Form::Reversed)
    address = advance(ir_, address, strides_.lookup(&access), ir_.getInt64(width_ - 1));
  Instruction *made = nullptr;
  if (form == Form::Gather)
    made = stored ? ir_.CreateMaskedScatter(stored, address, alignment, mask)
                  : ir_.CreateMaskedGather(type, address, alignment, mask);
  else if (mask)
    made = stored ? ir_.CreateMaskedStore(stored, address, alignment, mask)
                  : ir_.CreateMaskedLoad(type, address, alignment, mask);
  else if (stored)
    made = ir_.CreateAlignedStore(stored, address, alignment);
  else
    made = ir_.CreateAlignedLoad(type, address, alignment);
  copyMetadata(body_.declaresScopes, access, *made);
  return stored ? made : inMemoryOrder(made);
}

} // namespace looptune
