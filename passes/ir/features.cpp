#include "passes/ir/features.h"

#include "support/target/target.h"

#include <llvm/IR/Module.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>

using namespace llvm;

namespace looptune {

bool hasFeature(const Function &function, StringRef feature) {
  const auto attribute = [&](StringRef name) { return function.getFnAttribute(name).getValueAsString(); };
  const Triple &triple = function.getParent()->getTargetTriple();
  std::string error;
  const llvm::Target *target = TargetRegistry::lookupTarget(triple, error);
  const std::unique_ptr<MCSubtargetInfo> cpu(
      target ? target->createMCSubtargetInfo(triple, attribute("target-cpu"), attribute("target-features"))
             : nullptr);
  return cpu && cpu->checkFeatures(feature);
}

bool fuses(const Function &function) {
  return any_of(hostTarget.features.fusing, [&](StringRef feature) { return hasFeature(function, feature); });
}

} // namespace looptune
