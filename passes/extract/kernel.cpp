#include "passes/extract/kernel.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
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

/// Maps a global that is not cloned to null, since debug information may still refer to it.
struct LeftOut final : ValueMaterializer {
  Value *materialize(Value *value) override {
    return isa<GlobalValue>(value) ? Constant::getNullValue(value->getType()) : nullptr;
  }
};

GlobalValue *declareLike(const GlobalValue &global, Module &module) {
  const auto like = [](auto *copy, const auto *original) {
    copy->copyAttributesFrom(original);
    return copy;
  };
  Type *type = global.getValueType();
  const unsigned space = global.getAddressSpace();
  if (const auto *function = dyn_cast<Function>(&global))
    return like(
        Function::Create(function->getFunctionType(), global.getLinkage(), space, global.getName(), &module),
        function);
  if (const auto *variable = dyn_cast<GlobalVariable>(&global))
    return like(new GlobalVariable(module, type, variable->isConstant(), global.getLinkage(), nullptr,
                                   global.getName(), nullptr, global.getThreadLocalMode(), space),
                variable);
  if (const auto *alias = dyn_cast<GlobalAlias>(&global))
    return like(GlobalAlias::create(type, space, global.getLinkage(), global.getName(), &module), alias);
  return like(GlobalIFunc::create(type, space, global.getLinkage(), global.getName(), nullptr, &module),
              cast<GlobalIFunc>(&global));
}

/// Clones only `kept`. CloneModule also declares all other globals, too slow for thousands of functions.
std::unique_ptr<Module> cloneOnly(const Module &whole, const Globals &kept, ValueToValueMapTy &clones) {
  auto part = std::make_unique<Module>(whole.getModuleIdentifier(), whole.getContext());
  part->setSourceFileName(whole.getSourceFileName());
  part->setDataLayout(whole.getDataLayout());
  part->setTargetTriple(whole.getTargetTriple());
  part->setModuleInlineAsm(whole.getModuleInlineAsm());
  // The clones keep the module's order, because the inliner follows it.
  std::vector<std::pair<const GlobalValue *, GlobalValue *>> pairs;
  for (const GlobalValue &global : whole.global_values())
    if (kept.contains(&global))
      clones[&global] = pairs.emplace_back(&global, declareLike(global, *part)).second;
  LeftOut leftOut;
  ValueMapper mapper(clones, RF_None, nullptr, &leftOut);
  for (const auto &[global, copy] : pairs) {
    const auto *function = dyn_cast<Function>(global);
    if (function && !function->isDeclaration()) {
      for (const auto &[argument, twin] : zip(function->args(), cast<Function>(copy)->args())) {
        twin.setName(argument.getName());
        clones[&argument] = &twin;
      }
      SmallVector<ReturnInst *> returns;
      CloneFunctionInto(cast<Function>(copy), function, clones, CloneFunctionChangeType::ClonedModule,
                        returns, "", nullptr, nullptr, &leftOut);
    } else if (const auto *object = dyn_cast<GlobalObject>(global)) {
      SmallVector<std::pair<unsigned, MDNode *>> attached;
      object->getAllMetadata(attached);
      for (const auto &[kind, node] : attached)
        cast<GlobalObject>(copy)->addMetadata(kind, *mapper.mapMDNode(*node));
    }
    if (auto *variable = dyn_cast<GlobalVariable>(copy); variable && !global->isDeclaration())
      variable->setInitializer(mapper.mapConstant(*cast<Constant>(global->getOperand(0))));
    else if (isa<GlobalAlias, GlobalIFunc>(copy))
      copy->setOperand(0, mapper.mapValue(*global->getOperand(0)));
    if (const Comdat *comdat = isa<GlobalObject>(global) ? global->getComdat() : nullptr) {
      cast<GlobalObject>(copy)->setComdat(part->getOrInsertComdat(comdat->getName()));
      copy->getComdat()->setSelectionKind(comdat->getSelectionKind());
    }
  }
  for (const NamedMDNode &list : whole.named_metadata())
    for (const MDNode *node : list.operands())
      part->getOrInsertNamedMetadata(list.getName())->addOperand(mapper.mapMDNode(*node));
  return part;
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
  std::unique_ptr<Module> kernel = cloneOnly(whole, kept, clones);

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
