#include "passes/transform/lowering/lowering.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

constexpr unsigned words = 8;
constexpr unsigned wordBits = 32;

/// For each mask of the words, a byte for each place: the word that goes there.
GlobalVariable *ordersIn(Module &module) {
  constexpr StringLiteral name = "looptune.packed_orders";
  if (GlobalVariable *known = module.getNamedGlobal(name))
    return known;
  std::vector<std::uint8_t> orders(words << words);
  for (unsigned mask = 0; mask < 1U << words; ++mask)
    for (unsigned word = 0, place = mask * words; word < words; ++word)
      if ((mask >> word & 1) != 0)
        orders[place++] = word;
  Constant *table = ConstantDataArray::get(module.getContext(), orders);
  return new GlobalVariable(module, table->getType(), true, GlobalValue::PrivateLinkage, table, name);
}

Value *compress(IRBuilder<> &ir, Value *values, Value *mask) {
  const unsigned lanes = cast<FixedVectorType>(mask->getType())->getNumElements();
  SmallVector<int> owners;
  for (unsigned word = 0; word < words; ++word)
    owners.push_back(static_cast<int>(word * lanes / words));
  Value *row = ir.CreateZExt(ir.CreateBitCast(ir.CreateShuffleVector(mask, owners), ir.getIntNTy(words)),
                             ir.getInt64Ty());
  Type *bytes = FixedVectorType::get(ir.getInt8Ty(), words);
  Type *type = FixedVectorType::get(ir.getIntNTy(wordBits), words);
  Value *order = ir.CreateZExt(
      ir.CreateAlignedLoad(bytes, ir.CreateGEP(bytes, ordersIn(*ir.GetInsertBlock()->getModule()), row),
                           Align(1)),
      type);
  // The code generator makes one shuffle of these.
  Value *source = ir.CreateBitCast(values, type);
  Value *packed = PoisonValue::get(type);
  for (unsigned word = 0; word < words; ++word)
    packed = ir.CreateInsertElement(
        packed, ir.CreateExtractElement(source, ir.CreateExtractElement(order, word)), word);
  return ir.CreateBitCast(packed, values->getType());
}

} // namespace

void expandCompressions(Function &function) {
  for (Instruction &each : make_early_inc_range(instructions(function)))
    if (Value *values = nullptr, *mask = nullptr;
        match(&each, m_Intrinsic<Intrinsic::experimental_vector_compress>(m_Value(values), m_Value(mask),
                                                                          m_Undef())) &&
        each.getType()->getPrimitiveSizeInBits() == std::uint64_t{words} * wordBits &&
        each.getType()->getScalarSizeInBits() % wordBits == 0) {
      IRBuilder<> ir(&each);
      each.replaceAllUsesWith(compress(ir, values, mask));
      each.eraseFromParent();
    }
}

} // namespace looptune
