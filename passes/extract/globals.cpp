#include "passes/extract/globals.h"

#include "passes/source/source_names.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr StringLiteral slotPrefix = "looptune.address.";

bool takesAddress(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  return isa<Instruction>(use.getUser()) && !(call && call->isCallee(&use));
}

GlobalVariable *standInFor(const GlobalValue &original, Module &lifted, std::uint64_t site) {
  const auto *variable = dyn_cast<GlobalVariable>(&original);
  auto *standIn = new GlobalVariable(
      lifted, variable ? variable->getValueType() : ArrayType::get(Type::getInt8Ty(lifted.getContext()), 0),
      variable && variable->isConstant(), GlobalValue::ExternalLinkage, nullptr,
      (variable ? sourceName(*variable) : original.getName().str()) + standInMark + std::to_string(site),
      nullptr, GlobalValue::NotThreadLocal, original.getAddressSpace());
  standIn->setAlignment(original.getPointerAlignment(lifted.getDataLayout()));
  // This linkage lets LLVM read the contents, but not raise the alignment.
  if (variable && variable->isConstant() && variable->hasDefinitiveInitializer() &&
      !variable->getInitializer()->needsRelocation()) {
    standIn->setInitializer(const_cast<Constant *>(variable->getInitializer()));
    standIn->setLinkage(GlobalValue::WeakODRLinkage);
  }
  return standIn;
}

} // namespace

std::vector<std::pair<GlobalValue *, GlobalVariable *>>
detachGlobals(Module &program, ValueToValueMapTy &copies, std::uint64_t site) {
  std::vector<std::pair<GlobalValue *, GlobalVariable *>> detached;
  for (GlobalValue &original : program.global_values()) {
    auto *copy = cast<GlobalValue>(copies[&original]);
    if (copy->use_empty())
      continue;
    Module &lifted = *copy->getParent();
    // A function that the program defines must not be mistaken for a library function of the same name.
    if (copy->isDeclaration() && !original.isDeclarationForLinker())
      copy->setName(copy->getName() + standInMark);
    convertUsersOfConstantsToInstructions(copy);
    if (none_of(copy->uses(), takesAddress))
      continue;
    GlobalVariable *standIn = standInFor(original, lifted, site);
    for (User *user : make_early_inc_range(copy->users()))
      if (auto *call = dyn_cast<IntrinsicInst>(user);
          call && call->getIntrinsicID() == Intrinsic::threadlocal_address) {
        call->replaceAllUsesWith(standIn);
        call->eraseFromParent();
      }
    copy->replaceUsesWithIf(standIn, takesAddress);
    detached.emplace_back(&original,
                          new GlobalVariable(lifted, original.getType(), false, GlobalValue::ExternalLinkage,
                                             nullptr, slotPrefix + standIn->getName()));
  }
  return detached;
}

void bindGlobals(Module &lifted) {
  std::vector<GlobalVariable *> standIns;
  for (GlobalVariable &slot : lifted.globals()) {
    StringRef name = slot.getName();
    if (!name.consume_front(slotPrefix))
      continue;
    slot.setInitializer(Constant::getNullValue(slot.getValueType()));
    slot.setLinkage(GlobalValue::InternalLinkage);
    GlobalVariable *standIn = lifted.getNamedGlobal(name);
    if (!standIn)
      continue;
    convertUsersOfConstantsToInstructions(standIn);
    DenseMap<Function *, Value *> addresses;
    for (Use &use : make_early_inc_range(standIn->uses())) {
      auto *user = dyn_cast<Instruction>(use.getUser());
      if (!user)
        continue;
      Value *&address = addresses[user->getFunction()];
      if (!address) {
        IRBuilder<> ir(&*user->getFunction()->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
        address = ir.CreateLoad(slot.getValueType(), &slot);
      }
      use.set(address);
    }
    standIns.push_back(standIn);
  }
  for (GlobalVariable *standIn : standIns) {
    standIn->removeDeadConstantUsers();
    if (standIn->use_empty())
      standIn->eraseFromParent();
  }
}

} // namespace looptune
