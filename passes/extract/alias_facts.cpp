#include "passes/extract/lift.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>

using namespace llvm;

namespace looptune {

void copyAliasFacts(const Loop &nest, AAResults &aliases, ValueToValueMapTy &copies) {
  constexpr std::size_t mostObjects = 64;
  struct Object {
    MDNode *scope = nullptr;
    std::vector<Instruction *> accesses;
  };
  MapVector<const Value *, Object> objects;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block)
      if (const Value *address = getLoadStorePointerOperand(&instruction))
        if (const Value *object = getUnderlyingObjectAggressive(address);
            objects.size() < mostObjects || objects.contains(object))
          objects[object].accesses.push_back(cast<Instruction>(copies[&instruction]));

  LLVMContext &context = nest.getHeader()->getContext();
  MDBuilder builder(context);
  MDNode *domain = builder.createAnonymousAliasScopeDomain();
  for (Object &object : make_second_range(objects))
    object.scope = builder.createAnonymousAliasScope(domain);
  for (const auto &[base, object] : objects) {
    SmallVector<Metadata *> apart;
    // If both base pointers vary in the nest, LLVM's answer holds only within one iteration.
    for (const auto &[otherBase, other] : objects)
      if ((nest.isLoopInvariant(base) || nest.isLoopInvariant(otherBase)) &&
          aliases.isNoAlias(base, otherBase))
        apart.push_back(other.scope);
    if (apart.empty())
      continue;
    for (Instruction *access : object.accesses) {
      const auto extend = [&](unsigned kind, ArrayRef<Metadata *> scopes) {
        access->setMetadata(kind,
                            MDNode::concatenate(access->getMetadata(kind), MDNode::get(context, scopes)));
      };
      extend(LLVMContext::MD_alias_scope, {object.scope});
      extend(LLVMContext::MD_noalias, apart);
    }
  }
}

} // namespace looptune
