#include "passes/plugin/handed_part.h"

#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/ir/identity.h"
#include "passes/plugin/argument_order.h"
#include "passes/plugin/boundary.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

using namespace llvm;

namespace looptune {
namespace {

HandedCode::Function describe(const Function &function, const DISubprogram &source, bool isEntry) {
  unsigned lastLine = source.getLine();
  for (const Instruction &instruction : instructions(function))
    if (const DILocation *place = instruction.getDebugLoc(); place && place->getFile() == source.getFile())
      lastLine = std::max(lastLine, place->getLine());
  return {
      function.getName().str(), identifierOf(function), pathOf(source), source.getLine(), lastLine, isEntry};
}

/// A literal, or a constant that only one function can name. Clang's object may have a copy of its own.
bool isPrivateConstant(const GlobalVariable &variable) {
  // A type's identity is the address of its type_info.
  return variable.isConstant() && variable.hasLocalLinkage() && !variable.getName().starts_with("_ZT") &&
         (variable.hasPrivateLinkage() || nameAtEndOfFile(variable).empty());
}

/// Declares a function or variable of the same name and type, which takes over the name.
GlobalValue *declareInPlaceOf(GlobalValue &value) {
  Module &module = *value.getParent();
  GlobalValue *declared = nullptr;
  if (auto *type = dyn_cast<FunctionType>(value.getValueType()))
    declared = Function::Create(type, GlobalValue::ExternalLinkage, "", module);
  else
    declared = new GlobalVariable(module, value.getValueType(), false, GlobalValue::ExternalLinkage, nullptr,
                                  "", nullptr, value.getThreadLocalMode());
  declared->takeName(&value);
  declared->setVisibility(value.getVisibility());
  declared->setDSOLocal(value.isDSOLocal());
  return declared;
}

void dropBody(Function &function) {
  function.deleteBody();
  function.setComdat(nullptr);
}

void nameAsJoint(GlobalValue &value, const std::string &symbol) {
  value.setName(symbol);
  value.setVisibility(GlobalValue::HiddenVisibility);
}

void leaveVariable(GlobalVariable &variable) {
  const bool keepsValue = variable.isConstant() && variable.hasDefinitiveInitializer();
  if (!keepsValue)
    variable.setInitializer(nullptr);
  variable.setLinkage(keepsValue ? GlobalValue::AvailableExternallyLinkage : GlobalValue::ExternalLinkage);
  variable.setComdat(nullptr);
  variable.clearMetadata();
}

void renameEntry(Function &entry) {
  const bool mayBeReplaced = entry.isInterposable();
  GlobalValue *original = declareInPlaceOf(entry);
  entry.replaceUsesWithIf(original, [&](const Use &use) {
    const auto *call = dyn_cast<CallBase>(use.getUser());
    return !isa<BlockAddress>(use.getUser()) && (mayBeReplaced || !call || !call->isCallee(&use));
  });
  entry.setLinkage(GlobalValue::ExternalLinkage);
  nameAsJoint(entry, original->getName().str() + entrySuffix);
}

} // namespace

void HandedPart::choose(Module &module, const Lock &lock, const std::string &file,
                        const BuildTarget &target) {
  HandedFunctionFinder finder;
  bool isFromGcc = false;
  const auto isNamed = [&](const Function &function) {
    return any_of(lock, [&](const LockEntry &each) { return each.loop.function == identityName(function); });
  };
  forEachIdentity(module, file, isNamed, [&](Loop &loop, const LoopIdentity &identity) {
    Function &owner = *loop.getHeader()->getParent();
    for (const LockEntry &entry : lock) {
      if (!identity.isMeantBy(entry.loop, isInternal(owner)) || !entry.isFor(target.of(owner)) ||
          entry.llvm != llvmVersion())
        continue;
      const std::string guessed = readSettings(entry.hint).callee;
      const HandedFunctions found =
          finder.find(owner, [&](const Function &callee) { return callee.getName() == guessed; });
      if (found.entries.empty())
        code_.obstacle = "no function with a plain name calls " + demangle(owner.getName());
      isFromGcc = entry.replacedCompiler().starts_with("gcc ");
      functions_.entries.insert_range(found.entries);
      functions_.all.insert_range(found.all);
    }
  });
  if (code_.obstacle.empty())
    code_.obstacle = obstacleAtBoundary(functions_);
  if (code_.obstacle.empty() && isFromGcc)
    code_.obstacle = obstacleInArgumentOrder(functions_);
  for (Function *function : functions_.all)
    if (const bool isEntry = functions_.entries.contains(function); function->getSubprogram())
      code_.functions.push_back(describe(*function, *function->getSubprogram(), isEntry));
    else if (isEntry)
      code_.obstacle = demangle(function->getName()) + " has no debug information";
}

void HandedPart::dropRest(Module &module) {
  // The other object may hold the address of such a function, and a function has only one.
  SetVector<Function *> addressed = functions_.entries;
  for (Function *function : functions_.all)
    if (function->hasAddressTaken() && !function->getName().contains('.'))
      addressed.insert(function);
  for (GlobalValue &value : module.global_values())
    if (value.hasLocalLinkage())
      statics_.insert(value.getName().str());
  module.setModuleInlineAsm("");
  std::vector<GlobalValue *> indirect;
  append_range(indirect, make_pointer_range(module.aliases()));
  append_range(indirect, make_pointer_range(module.ifuncs()));
  for (GlobalValue *value : indirect) {
    value->replaceAllUsesWith(declareInPlaceOf(*value));
    value->eraseFromParent();
  }
  for (GlobalVariable &variable : make_early_inc_range(module.globals()))
    if (variable.hasAppendingLinkage())
      variable.eraseFromParent();
    else if (variable.hasInitializer() && !isPrivateConstant(variable))
      leaveVariable(variable);
    else
      variable.setComdat(nullptr);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.setComdat(nullptr);
    // The bodies that are not internal stay until `finish`, to be inlined.
    if (!functions_.all.contains(&function))
      dropBody(function);
    else if (addressed.contains(&function) && function.hasLocalLinkage())
      function.setLinkage(GlobalValue::ExternalLinkage);
    else if (addressed.contains(&function) && function.hasLinkOnceLinkage())
      function.setLinkage(GlobalValue::WeakODRLinkage);
    else if (function.hasLinkOnceLinkage())
      function.setLinkage(GlobalValue::InternalLinkage);
  }
  // The psABI does not make a caller widen a small integer, and only clang counts on it.
  for (Function *entry : functions_.entries)
    for (Argument &parameter : entry->args())
      for (const Attribute::AttrKind widening : {Attribute::SExt, Attribute::ZExt})
        parameter.removeAttr(widening);
}

HandedCode HandedPart::finish(Module &module) {
  std::set<Function *> entries;
  for (const HandedCode::Function &each : code_.functions)
    if (each.isEntry)
      entries.insert(module.getFunction(each.symbol));
  for (Function &function : module)
    if (!function.isDeclaration() && !function.hasLocalLinkage() && !entries.contains(&function))
      dropBody(function);
  for (const HandedCode::Function &each : code_.functions)
    if (each.isEntry)
      renameEntry(*module.getFunction(each.symbol));
  ModuleAnalysisManager unused;
  GlobalDCEPass().run(module, unused);
  for (GlobalValue &value : module.global_values()) {
    if (!value.isDeclarationForLinker())
      continue;
    const std::string symbol = value.getName().str();
    if (const auto *function = dyn_cast<Function>(&value); function && involvesUnnamedType(*function))
      code_.obstacle = "the tuned code passes a lambda to code that stays";
    if (!statics_.contains(symbol))
      continue;
    code_.statics.push_back({symbol, nameAtEndOfFile(value)});
    if (code_.statics.back().name.empty())
      code_.obstacle =
          "two compilers cannot share " + demangle(symbol) + ", which has no name outside its scope";
    nameAsJoint(value, symbol + staticSuffix);
  }
  return code_;
}

} // namespace looptune
