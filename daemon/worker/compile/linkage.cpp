// All variants of a kernel share one copy of its data, so that results and cache behaviour are comparable.
#include "daemon/worker/compile/compiler.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr StringLiteral moduleHandle = "__dso_handle";

/// A constant table of addresses is not shared: it may point to code, which must be its own variant's.
bool isShared(const GlobalVariable &variable) {
  return !variable.isDeclarationForLinker() && !variable.getName().starts_with("llvm.") &&
         !(variable.isConstant() && variable.getInitializer()->needsRelocation());
}

void makeVisible(GlobalVariable &variable) {
  variable.setLinkage(GlobalValue::ExternalLinkage);
  variable.setVisibility(GlobalValue::DefaultVisibility);
  variable.setComdat(nullptr);
}

/// Makes thread-locals plain globals, since kernels run on one thread. A global costs the same as an
/// executable's thread-local, whereas emulated TLS would be slower.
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

/// Marks declared globals as not local, since the host process may define them at any distance from the code.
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
      // The optimiser may have raised the global's alignment in some variant.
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
