#include "passes/plugin/interposition.h"

#include "passes/calls/replaceable.h"

#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {

void weakenReplaceableFunctions(Module &module) {
  if (!module.getSemanticInterposition())
    return;
  for (Function &function : module)
    if (isReplaceableAtLoad(function)) {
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
