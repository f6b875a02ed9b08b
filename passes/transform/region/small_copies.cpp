#include "passes/transform/region/small_copies.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr std::uint64_t mostElements = 16;

/// What the function otherwise takes the array to hold. Null if nothing shows that.
Type *elementOf(const Value &array, Function &function) {
  for (const Instruction &access : make_filter_range(instructions(function), IsaPred<LoadInst, StoreInst>))
    if (Type *type = getLoadStoreType(&access);
        getUnderlyingObject(getLoadStorePointerOperand(&access)) == &array &&
        (type->isFloatTy() || type->isDoubleTy() ||
         (type->isIntegerTy() && type->getIntegerBitWidth() % CHAR_BIT == 0)))
      return type;
  return nullptr;
}

bool spellOut(MemTransferInst &move) {
  const Value *array = getUnderlyingObject(move.getRawDest());
  const auto *length = dyn_cast<ConstantInt>(move.getLength());
  Type *element = length && !move.isVolatile() && array == getUnderlyingObject(move.getRawSource())
                      ? elementOf(*array, *move.getFunction())
                      : nullptr;
  const std::uint64_t size = element ? move.getDataLayout().getTypeStoreSize(element) : 0;
  if (!element || length->getValue().ugt(mostElements * size) || length->getZExtValue() % size != 0)
    return false;
  IRBuilder<> ir(&move);
  const auto at = [&](Value *start, std::size_t index) {
    return ir.CreatePtrAdd(start, ir.getInt64(index * size));
  };
  SmallVector<Value *> values;
  while (values.size() * size < length->getZExtValue())
    values.push_back(ir.CreateAlignedLoad(element, at(move.getRawSource(), values.size()),
                                          commonAlignment(move.getSourceAlign().valueOrOne(), size)));
  for (const auto &[index, value] : enumerate(values))
    ir.CreateAlignedStore(value, at(move.getRawDest(), index),
                          commonAlignment(move.getDestAlign().valueOrOne(), size));
  move.eraseFromParent();
  return true;
}

} // namespace

bool spellOutSmallCopies(Function &function) {
  bool found = false;
  for (Instruction &each : make_early_inc_range(instructions(function)))
    found |= isa<MemTransferInst>(each) && spellOut(cast<MemTransferInst>(each));
  return found;
}

} // namespace looptune
