#include "passes/plugin/twins.h"

#include "passes/exactness/folding.h"
#include "passes/hint/settings.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace looptune {
namespace {

/// A twin's metadata: the function that it stands for, and the places of its hints.
constexpr const char *twinKey = "looptune.twin";

Function *originalOf(const Function &twin) {
  Function *original = mdconst::dyn_extract_or_null<Function>(twin.getMetadata(twinKey)->getOperand(0));
  return original && !original->isDeclaration() && original->getFunctionType() == twin.getFunctionType()
             ? original
             : nullptr;
}

void replace(Function &original, Function &twin) {
  twin.setMetadata(twinKey, nullptr);
  twin.setLinkage(original.getLinkage());
  const AttributeList own = twin.getAttributes();
  twin.copyAttributesFrom(&original);
  twin.setAttributes(own);
  // Its hints were judged where they are, and not among a caller's constants and loops.
  twin.removeFnAttr(Attribute::AlwaysInline);
  twin.addFnAttr(Attribute::NoInline);
  twin.setComdat(original.getComdat());
  twin.takeName(&original);
  original.replaceAllUsesWith(&twin);
  original.eraseFromParent();
}

} // namespace

void makeTwins(Module &module) {
  for (Function *function : to_vector(make_pointer_range(module))) {
    if (function->isDeclarationForLinker() || function->isInterposable() || !hasExactHint(*function))
      continue;
    // A table of label addresses would still point into the original.
    if (any_of(*function, std::mem_fn(&BasicBlock::hasAddressTaken)))
      continue;
    ValueToValueMapTy copies;
    Function *twin = CloneFunction(function, copies);
    twin->setName(function->getName() + "." + awaitsLinkerPlugin);
    twin->setComdat(nullptr);
    twin->setLinkage(GlobalValue::InternalLinkage);
    SmallVector<Metadata *> facts{ValueAsMetadata::get(function)};
    for (const std::string &place : takeBackExactHints(*function))
      facts.push_back(MDString::get(module.getContext(), place));
    twin->setMetadata(twinKey, MDNode::get(module.getContext(), facts));
    appendToCompilerUsed(module, {twin});
  }
}

bool isTwin(const Function &function) {
  return function.getMetadata(twinKey) != nullptr;
}

void resolveTwins(Module &module, Notes &notes) {
  const auto twins = to_vector(make_pointer_range(make_filter_range(module, isTwin)));
  if (twins.empty())
    return;
  removeFromUsedLists(module, [&](Constant *each) { return is_contained(twins, each); });
  EarlyFolding folding(module, false);
  const auto folds = to_vector(map_range(twins, [&](const Function *twin) {
    return originalOf(*twin) && folding.dependsOn(*originalOf(*twin));
  }));
  for (const auto &[twin, unsafe] : zip(twins, folds)) {
    if (Function *original = originalOf(*twin); original && !unsafe) {
      replace(*original, *twin);
      continue;
    }
    for (const Metadata *place : drop_begin(twin->getMetadata(twinKey)->operands()))
      if (unsafe)
        notes.withheld[cast<MDString>(place)->getString().str()] =
            std::string("under full LTO ") + cause::folding.reason;
    twin->removeDeadConstantUsers();
    twin->eraseFromParent();
  }
}

} // namespace looptune
