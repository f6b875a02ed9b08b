#include "daemon/worker/linkage.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr StringLiteral moduleHandle = "__dso_handle";

/// A constant table of addresses may lead into code, and must lead into its own variant's.
bool isShared(const GlobalVariable &variable) {
  return !variable.isDeclarationForLinker() && !variable.getName().starts_with("llvm.") &&
         !(variable.isConstant() && variable.getInitializer()->needsRelocation());
}

void makeVisible(GlobalVariable &variable) {
  variable.setLinkage(GlobalValue::ExternalLinkage);
  variable.setVisibility(GlobalValue::DefaultVisibility);
  variable.setComdat(nullptr);
}

/// Kernels run on one thread. A plain global costs what an executable's thread-local does; emulation does
/// not.
void lowerThreadLocals(Module &module) {
  for (Function &function : module)
    if (function.getIntrinsicID() == Intrinsic::threadlocal_address)
      for (User *user : make_early_inc_range(function.users())) {
        auto *call = cast<CallBase>(user);
        call->replaceAllUsesWith(call->getArgOperand(0));
        call->eraseFromParent();
      }
  for (GlobalValue &global : module.global_values())
    global.setThreadLocal(false);
}

/// What the process supplies may be any distance away.
void distanceDeclarations(Module &module) {
  for (GlobalVariable &variable : module.globals())
    if (variable.isDeclaration() && variable.getName() != moduleHandle) {
      variable.setVisibility(GlobalValue::DefaultVisibility);
      variable.setDSOLocal(false);
    }
}

} // namespace

void exportData(Function &entry) {
  constexpr Align widestVector = Align::Constant<64>();
  Module &module = *entry.getParent();
  lowerThreadLocals(module);
  distanceDeclarations(module);
  entry.setLinkage(GlobalValue::InternalLinkage);

  GlobalVariable *handle = module.getOrInsertGlobal(moduleHandle, Type::getInt8Ty(module.getContext()));
  handle->setInitializer(Constant::getNullValue(handle->getValueType()));
  for (GlobalVariable &variable : module.globals())
    if (isShared(variable)) {
      makeVisible(variable);
      // A variant's optimiser may have raised it.
      variable.setAlignment(std::max(variable.getAlign().valueOrOne(), widestVector));
    }
}

std::vector<std::string> importData(Module &variant, const Module &original) {
  lowerThreadLocals(variant);
  distanceDeclarations(variant);
  for (const char *list : {"llvm.global_ctors", "llvm.global_dtors", "llvm.compiler.used", "llvm.used"})
    if (GlobalVariable *variable = variant.getNamedGlobal(list))
      variable->eraseFromParent();

  std::vector<std::string> writable;
  for (GlobalVariable &variable : variant.globals()) {
    const GlobalVariable *owned = original.getNamedGlobal(variable.getName());
    if (!owned || owned->getValueType() != variable.getValueType())
      continue;
    if (!variable.isConstant() || owned->isDeclaration())
      writable.push_back(variable.getName().str());
    // Where the optimiser ran the constructor itself, the data module's constructor gives the same values.
    if (isShared(*owned) && !variable.isDeclaration()) {
      variable.setInitializer(nullptr);
      makeVisible(variable);
    }
  }
  return writable;
}

} // namespace looptune
