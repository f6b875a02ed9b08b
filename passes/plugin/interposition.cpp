#include "passes/plugin/interposition.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr const char *weakenedAttribute = "looptune-weakened";

} // namespace

void weakenReplaceableFunctions(Module &module) {
  if (!module.getSemanticInterposition())
    return;
  for (Function &function : module)
    if (!function.isDeclaration() && function.hasExternalLinkage() && function.isInterposable()) {
      function.setLinkage(GlobalValue::WeakAnyLinkage);
      function.addFnAttr(weakenedAttribute);
    }
  module.setModuleFlag(Module::Error, "SemanticInterposition", 0U);
}

void restoreReplaceableFunctions(Module &module) {
  for (Function &function : module)
    if (function.hasWeakAnyLinkage() && function.hasFnAttribute(weakenedAttribute))
      function.setLinkage(GlobalValue::ExternalLinkage);
}

} // namespace looptune
