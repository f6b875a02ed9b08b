#include "passes/exactness/alias_tags.h"

#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/model/nest_model.h"
#include "passes/model/readable.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

/// The name of the tree that the access's tag belongs to. Empty if it has no tag.
StringRef rootOf(const Instruction &access) {
  const MDNode *tag = access.getMetadata(LLVMContext::MD_tbaa);
  const MDNode *type = tag && tag->getNumOperands() > 1 ? dyn_cast<MDNode>(tag->getOperand(1)) : nullptr;
  while (type && type->getNumOperands() > 1)
    type = dyn_cast<MDNode>(type->getOperand(isa<MDString>(type->getOperand(0)) ? 1 : 0));
  const auto *name = type && type->getNumOperands() == 1 ? dyn_cast<MDString>(type->getOperand(0)) : nullptr;
  return name ? name->getString() : "";
}

bool hasTypeTag(const Instruction &access) {
  return is_contained(release::typeTagRoots, rootOf(access));
}

bool hasCalleesTag(const Instruction &access, const Loop &loop) {
  const MDNode *own = findOptionMDForLoop(&loop, ownTagsKey);
  return rootOf(access).starts_with(release::procedureTagRoot) &&
         !(own && cast<MDString>(own->getOperand(1))->getString() == rootOf(access));
}

} // namespace

void noteOwnTags(Module &module) {
  if (!isFortran(module))
    return;
  LLVMContext &context = module.getContext();
  for (Function &function : module) {
    noteDescriptors(function);
    SmallSetVector<StringRef, 2> roots;
    for (const Instruction &each : instructions(function))
      if (const StringRef root = rootOf(each);
          root.starts_with(release::procedureTagRoot) && !root.contains(release::inlinedTagRoot))
        roots.insert(root);
    if (roots.size() != 1)
      continue;
    forEachLoop(function, [&](Loop &loop) {
      if (loop.getLoopID() && !findOptionMDForLoop(&loop, ownTagsKey))
        addProperty(loop, MDNode::get(context, {MDString::get(context, ownTagsKey),
                                                MDString::get(context, roots.front())}));
    });
  }
}

std::vector<Instruction *> accessesWithCalleesTags(const Loop &loop) {
  std::vector<Instruction *> accesses;
  for (BasicBlock *block : loop.blocks())
    copy_if(make_pointer_range(*block), std::back_inserter(accesses),
            [&](const Instruction *each) { return hasCalleesTag(*each, loop); });
  return accesses;
}

LoopAliases::LoopAliases(const Loop &loop)
    : OwnAnalyses(*loop.getHeader()->getParent()), loop_(*loops.getLoopFor(loop.getHeader())),
      basic_(loop.getHeader()->getDataLayout(), *loop.getHeader()->getParent(), library, assumptions,
             &dominators),
      aliases_(library) {
  aliases_.addAAResult(basic_);
  aliases_.addAAResult(scoped_);
  aliases_.addAAResult(typed_);
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &each : *block)
      if (const auto *declaration = dyn_cast<NoAliasScopeDeclInst>(&each))
        declaredScopes_.insert(declaration->getScopeList()->getOperand(0));
}

MemoryLocation LoopAliases::placeOf(Instruction &access) const {
  AAMDNodes tags = access.getAAMetadata();
  if (hasTypeTag(access) || hasCalleesTag(access, loop_))
    tags.TBAA = nullptr;
  if (tags.Scope) {
    SmallVector<Metadata *> lasting(tags.Scope->operands());
    erase_if(lasting, [&](const Metadata *scope) { return declaredScopes_.contains(scope); });
    tags.Scope = MDNode::get(access.getContext(), lasting);
  }
  return MemoryLocation::getBeforeOrAfter(addressOf(access), tags);
}

std::vector<AccessPair> LoopAliases::conflicts() {
  std::vector<std::pair<Instruction *, MemoryLocation>> accesses;
  for (BasicBlock *block : loop_.blocks())
    for (Instruction &each : *block)
      if (addressOf(each))
        accesses.emplace_back(&each, placeOf(each));
  BatchAAResults batch(aliases_);
  batch.enableCrossIterationMode();
  std::vector<AccessPair> pairs;
  for (const auto &[store, stored] : accesses)
    if (!isa<LoadInst>(store))
      for (const auto &[other, place] : accesses)
        if (!batch.isNoAlias(stored, place))
          pairs.emplace_back(store, other);
  return pairs;
}

/// Whether the two move in step, and each has its own bytes of every element.
bool LoopAliases::areFieldsOfOneArray(AccessPair pair) {
  const auto structOf = [](const Instruction *access) -> const Metadata * {
    const MDNode *tag = access->getMetadata(LLVMContext::MD_tbaa);
    return tag->getOperand(0) == tag->getOperand(1) ? nullptr : tag->getOperand(0).get();
  };
  if (structOf(pair.first) && structOf(pair.first) == structOf(pair.second))
    return true;
  if (isa<MemSetInst>(pair.first) || isa<MemSetInst>(pair.second))
    return false;
  const Loop *around = loops.getLoopFor(pair.first->getParent());
  const auto *step = dyn_cast_or_null<SCEVConstant>(stepOf(*addressOf(*pair.first), *around, evolution));
  const std::optional<APInt> distance = evolution.computeConstantDifference(
      evolution.getSCEV(addressOf(*pair.second)), evolution.getSCEV(addressOf(*pair.first)));
  if (!step || !distance || step->isZero())
    return false;
  const APInt element = step->getAPInt().abs();
  const APInt offset = (distance->srem(element) + element).srem(element);
  const auto sizeOf = [](const Instruction *access) {
    return access->getDataLayout().getTypeStoreSize(getLoadStoreType(access)).getKnownMinValue();
  };
  return offset.uge(sizeOf(pair.first)) && (element - offset).uge(sizeOf(pair.second));
}

std::vector<AccessPair> LoopAliases::apartByTypeAlone(bool withFixedLoads) {
  std::vector<AccessPair> pairs = conflicts();
  SimpleAAQueryInfo query(aliases_);
  const auto typedPlace = [](Instruction *access) {
    return MemoryLocation::getBeforeOrAfter(addressOf(*access), access->getAAMetadata());
  };
  std::erase_if(pairs, [&](AccessPair pair) {
    const auto [store, other] = pair;
    return !hasTypeTag(*store) ||
           (!withFixedLoads && isa<LoadInst>(other) && loop_.isLoopInvariant(addressOf(*other))) ||
           typed_.alias(typedPlace(store), typedPlace(other), query, nullptr) != AliasResult::NoAlias ||
           areFieldsOfOneArray(pair);
  });
  return pairs;
}

} // namespace looptune
