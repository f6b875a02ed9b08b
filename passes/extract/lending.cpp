#include "passes/extract/lending.h"

#include "passes/source/source_names.h"

#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstrTypes.h>
#include <llvm/IR/Module.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace looptune {
namespace {

/// A borrowed body has this before its symbol, which goes on naming the program's function.
constexpr StringLiteral bodyMark = "looptune.borrowed.";

bool isCalled(const Use &use) {
  const auto *call = dyn_cast<CallBase>(use.getUser());
  return call && call->isCallee(&use);
}

/// A copy with no data of its own, whose functions call each other's bodies and take the program's addresses.
std::unique_ptr<Module> copyForLending(const Module &module, const std::string &file) {
  ValueToValueMapTy copies;
  std::unique_ptr<Module> lent = CloneModule(
      module, copies, [](const GlobalValue *each) { return isa<Function>(each) && !each->isInterposable(); });
  StripDebugInfo(*lent);
  lent->setModuleInlineAsm("");
  for (NamedMDNode &node : make_early_inc_range(lent->named_metadata()))
    node.eraseFromParent();
  declareIfuncs(*lent);
  for (const GlobalValue &original : module.global_values()) {
    auto *copy = cast<GlobalValue>(copies[&original]);
    const std::string symbol =
        original.hasLocalLinkage() ? lentSymbol(original.getName().str(), file) : original.getName().str();
    auto *body = dyn_cast<Function>(copy);
    if (!body || body->isDeclaration()) {
      copy->setName(symbol);
      continue;
    }
    body->setName(bodyMark + symbol);
    body->setLinkage(GlobalValue::LinkOnceODRLinkage);
    body->setComdat(nullptr);
    body->replaceUsesWithIf(
        Function::Create(body->getFunctionType(), GlobalValue::ExternalLinkage, symbol, *lent),
        std::not_fn(isCalled));
  }
  return lent;
}

} // namespace

void lend(Module &module, const std::string &file) {
  std::vector<GlobalValue *> defined;
  for (GlobalValue &global : module.global_values())
    if (global.isDiscardableIfUnused() && !global.isDeclarationForLinker() &&
        (!isa<Function>(global) || cast<Function>(global).hasAddressTaken())) {
      if (!global.hasName())
        global.setName("unnamed");
      defined.push_back(&global);
    }
  if (Error failed = writeToOutput(file, [&](raw_ostream &out) {
        WriteBitcodeToFile(*copyForLending(module, file), out);
        return Error::success();
      }))
    module.getContext().emitError("looptune: " + toString(std::move(failed)));
  for (GlobalValue *global : defined)
    if (global->hasLocalLinkage() && !global->hasComdat()) {
      GlobalAlias *alias = GlobalAlias::create(GlobalValue::ExternalLinkage,
                                               lentSymbol(global->getName().str(), file), global);
      alias->setVisibility(GlobalValue::HiddenVisibility);
      alias->setThreadLocalMode(global->getThreadLocalMode());
    }
  appendToCompilerUsed(module, defined);
}

void borrow(Module &module, const RecordingPlan &plan) {
  std::map<std::string, std::vector<std::string>> byFile;
  for (const auto &[symbol, file] : plan.lenders)
    if (!bodyOf(module, symbol))
      byFile[file].push_back(symbol);
  for (const auto &[file, symbols] : byFile) {
    // Two lenders that borrow from each other are compiled twice, and at first one file may be missing.
    SMDiagnostic missing;
    std::unique_ptr<Module> lent = getLazyIRFileModule(file, missing, module.getContext());
    if (!lent)
      continue;
    for (const std::string &symbol : symbols)
      if (const Function *body = lent->getFunction(bodyMark.str() + symbol)) {
        module.getOrInsertFunction(body->getName(), body->getFunctionType());
        module.getOrInsertFunction(symbol, body->getFunctionType());
      }
    Linker::linkModules(module, std::move(lent), Linker::LinkOnlyNeeded);
  }
  for (Function &function : module)
    if (function.getName().starts_with(bodyMark) && !function.isDeclaration())
      function.setLinkage(GlobalValue::AvailableExternallyLinkage);
}

Function *bodyOf(const Module &module, StringRef symbol) {
  for (const std::string &name : {symbol.str(), (bodyMark + symbol).str()})
    if (Function *function = module.getFunction(name); function && !function->isDeclaration())
      return function;
  return nullptr;
}

std::string plainName(StringRef symbol) {
  symbol.consume_front(bodyMark);
  return sourceName(symbol.split(lentMark).first.str());
}

void declareIfuncs(Module &module) {
  for (GlobalIFunc &chosen : make_early_inc_range(module.ifuncs())) {
    Function *declared =
        Function::Create(cast<FunctionType>(chosen.getValueType()), GlobalValue::ExternalLinkage, "", module);
    declared->takeName(&chosen);
    chosen.replaceAllUsesWith(declared);
    chosen.eraseFromParent();
  }
}

} // namespace looptune
