#include "passes/extract.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace looptune {
namespace {

using Globals = SetVector<const GlobalValue *>;

constexpr StringLiteral standInName = "looptune.elsewhere";

void addConstructorsIfNeeded(const Module &module, Globals &kept) {
  const GlobalVariable *constructors = module.getNamedGlobal("llvm.global_ctors");
  if (!constructors)
    return;
  const std::vector<const GlobalValue *> reached = reachableFrom(*constructors);
  if (any_of(reached, [&](const GlobalValue *global) {
        const auto *variable = dyn_cast<GlobalVariable>(global);
        return variable && !variable->isConstant() && kept.contains(variable);
      }))
    kept.insert_range(reached);
}

enum class OutsideUse : std::uint8_t { None, LoadsOrStores, Escapes };

OutsideUse outsideUse(const Value &address, const Globals &kept) {
  OutsideUse worst = OutsideUse::None;
  for (const User *user : address.users()) {
    const auto *instruction = dyn_cast<Instruction>(user);
    const auto *owner = instruction ? instruction->getFunction() : dyn_cast<GlobalValue>(user);
    if (owner && kept.contains(owner))
      continue;
    if (!owner || isa<GEPOperator>(user))
      worst = std::max(worst, outsideUse(*user, kept));
    else if (getLoadStorePointerOperand(user) == &address)
      worst = std::max(worst, OutsideUse::LoadsOrStores);
    else
      return OutsideUse::Escapes;
  }
  return worst;
}

/// Volatile accesses stop constant folding, yet leave alias analysis knowing that the address stays private.
void addStandIn(Module &module, ArrayRef<GlobalValue *> accessed) {
  IRBuilder<> builder(module.getContext());
  Function *standIn = Function::Create(FunctionType::get(builder.getVoidTy(), false),
                                       GlobalValue::ExternalLinkage, standInName, module);
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", standIn));
  for (GlobalValue *variable : accessed)
    builder.CreateStore(builder.CreateLoad(builder.getInt8Ty(), variable, true), variable, true);
  builder.CreateRetVoid();
}

} // namespace

std::vector<const GlobalValue *> reachableFrom(const GlobalValue &root,
                                               function_ref<bool(const Function &)> stopAt) {
  SetVector<const Constant *> found;
  found.insert(&root);
  const auto addOperands = [&](const User &user) {
    for (const Value *operand : user.operand_values()) {
      const auto *constant = dyn_cast_or_null<Constant>(operand);
      const auto *function = dyn_cast_or_null<Function>(operand);
      if (constant && !isa<ConstantData>(constant) && !(function && stopAt && stopAt(*function)))
        found.insert(constant);
    }
  };
  std::vector<const GlobalValue *> globals;
  for (std::size_t next = 0; next < found.size(); ++next) {
    const Constant *constant = found[next];
    addOperands(*constant);
    if (const auto *function = dyn_cast<Function>(constant))
      for (const Instruction &instruction : instructions(*function))
        addOperands(instruction);
    if (const auto *global = dyn_cast<GlobalValue>(constant))
      globals.push_back(global);
  }
  return globals;
}

std::unique_ptr<Module> extractKernel(const Function &entry) {
  const Module &whole = *entry.getParent();
  Globals kept(from_range, reachableFrom(entry));
  addConstructorsIfNeeded(whole, kept);

  ValueToValueMapTy clones;
  std::unique_ptr<Module> kernel =
      CloneModule(whole, clones, [&](const GlobalValue *global) { return kept.contains(global); });
  for (const GlobalValue &global : whole.global_values())
    if (!kept.contains(&global))
      cast<GlobalValue>(clones[&global])->eraseFromParent();

  auto *root = cast<Function>(clones[&entry]);
  root->setLinkage(GlobalValue::ExternalLinkage);
  root->setVisibility(GlobalValue::DefaultVisibility);
  root->setComdat(nullptr);

  SmallVector<GlobalValue *> accessed;
  SmallVector<GlobalValue *> escaped;
  for (const GlobalValue *global : kept) {
    const auto *variable = dyn_cast<GlobalVariable>(global);
    if (global == &entry || !global->hasLocalLinkage() || (variable && variable->isConstant()))
      continue;
    if (const OutsideUse use = outsideUse(*global, kept); use != OutsideUse::None)
      (use == OutsideUse::Escapes ? escaped : accessed).push_back(cast<GlobalValue>(clones[global]));
  }
  if (!accessed.empty())
    addStandIn(*kernel, accessed);
  if (!escaped.empty())
    appendToCompilerUsed(*kernel, escaped);
  return kernel;
}

void dropStandIn(Module &module) {
  if (Function *standIn = module.getFunction(standInName))
    standIn->eraseFromParent();
}

} // namespace looptune
