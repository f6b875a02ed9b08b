#include "passes/transform/flags/opaque.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr StringLiteral veilName = "looptune.veil";
constexpr StringLiteral holdPrefix = "looptune.hold.";
constexpr unsigned widestNumberBytes = 16;

/// LLVM may move a load of it anywhere, but cannot fold that.
GlobalVariable *newOpaqueBytes(Module &module, StringRef name, unsigned count, std::uint8_t fill) {
  Constant *contents =
      ConstantDataArray::getString(module.getContext(), std::string(count, static_cast<char>(fill)), false);
  auto *bytes =
      new GlobalVariable(module, contents->getType(), true, GlobalValue::PrivateLinkage, contents, name);
  bytes->setExternallyInitialized(true);
  bytes->setAlignment(Align(count));
  return bytes;
}

BasicBlock::iterator startOf(Function &function) {
  return function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
}

Value *spread(IRBuilder<> &ir, Value *scalar, Type *type) {
  const auto *vector = dyn_cast<VectorType>(type);
  return vector ? ir.CreateVectorSplat(vector->getElementCount(), scalar) : scalar;
}

Value *loadNumber(Function &function, Type *type, StringRef name, std::uint8_t fill) {
  IRBuilder<> ir(&*startOf(function));
  Module &module = *function.getParent();
  GlobalVariable *known = module.getNamedGlobal(name);
  return spread(ir,
                ir.CreateLoad(type->getScalarType(),
                              known ? known : newOpaqueBytes(module, name, widestNumberBytes, fill)),
                type);
}

/// LLVM adds to the name of all veils but one.
bool readsVeil(const Value &value) {
  const auto *load = dyn_cast<LoadInst>(&value);
  return load && load->getPointerOperand()->getName().contains(veilName);
}

} // namespace

Value *opaqueNan(Function &function, Type *type) {
  return loadNumber(function, type, "looptune.nan", UINT8_MAX);
}

Value *opaqueZero(Function &function, Type *type) {
  return loadNumber(function, type, "looptune.nought", 0);
}

Value *opaqueCopyOf(Function &function, Constant &number) {
  auto *zero = cast<Instruction>(opaqueZero(function, number.getType()));
  IRBuilder<> ir(zero->getNextNode());
  Type *bits = number.getType()->getWithNewType(ir.getIntNTy(number.getType()->getScalarSizeInBits()));
  return ir.CreateBitCast(ir.CreateXor(ir.CreateBitCast(zero, bits), ir.CreateBitCast(&number, bits)),
                          number.getType());
}

Value *veil(IRBuilder<> &ir, Value *condition) {
  Function &function = *ir.GetInsertBlock()->getParent();
  IRBuilder<> start(&*startOf(function));
  // Each veil reads a byte of its own, so that what LLVM learns of one says nothing of the others.
  LoadInst *byte = start.CreateLoad(start.getInt8Ty(), newOpaqueBytes(*function.getParent(), veilName, 1, 0));
  byte->setMetadata(LLVMContext::MD_noundef, MDNode::get(function.getContext(), {}));
  // The result is a comparison, since LLVM's vectoriser knows some reductions only by one.
  return ir.CreateICmpNE(ir.CreateZExt(condition, condition->getType()->getWithNewType(byte->getType())),
                         spread(start, byte, condition->getType()));
}

bool isVeiled(const Value &condition) {
  return all_of(condition.users(), [](const User *wider) {
    return isa<ZExtInst>(wider) && all_of(wider->users(), [](const User *test) {
             return isa<ICmpInst>(test) &&
                    any_of(test->operand_values(), [](const Value *each) { return readsVeil(*each); });
           });
  });
}

std::vector<LoadInst *> veilsIn(Function &function) {
  std::vector<LoadInst *> loads;
  for (Instruction &each : instructions(function))
    if (readsVeil(each))
      loads.push_back(cast<LoadInst>(&each));
  return loads;
}

Value *hold(IRBuilder<> &ir, Value *value, const CallInst *like) {
  std::string name = holdPrefix.str();
  raw_string_ostream(name) << *value->getType();
  auto *callee =
      cast<Function>(ir.GetInsertBlock()
                         ->getModule()
                         ->getOrInsertFunction(name, value->getType(), value->getType(), ir.getInt32Ty())
                         .getCallee());
  // It lacks only the attribute `speculatable`.
  callee->setDoesNotAccessMemory();
  callee->setDoesNotThrow();
  callee->setWillReturn();
  // Without a number of its own, it could be merged with a hold under another condition.
  return ir.CreateCall(callee, {value, like ? like->getArgOperand(1) : ir.getInt32(callee->getNumUses())});
}

bool isHold(const Value &value) {
  const auto *call = dyn_cast<CallInst>(&value);
  return call && call->getCalledFunction() && call->getCalledFunction()->getName().starts_with(holdPrefix);
}

void releaseHold(Instruction &hold) {
  hold.replaceAllUsesWith(hold.getOperand(0));
  hold.eraseFromParent();
}

} // namespace looptune
