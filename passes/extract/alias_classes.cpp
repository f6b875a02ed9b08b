#include "passes/extract/alias_classes.h"

#include "passes/ir/catalog.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/CaptureTracking.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Analysis/TypeBasedAliasAnalysis.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

/// Asks LLVM whether two alias tags rule out an overlap.
class TagRules {
public:
  explicit TagRules(Module &module)
      : names_(module.getTargetTriple()), library_(names_), analysis_(library_),
        address_(ConstantPointerNull::get(PointerType::getUnqual(module.getContext()))) {
    analysis_.addAAResult(byType_);
  }

  bool areApart(MDNode *one, MDNode *other) {
    const auto locationOf = [&](MDNode *tag) {
      AAMDNodes tags;
      tags.TBAA = tag;
      return MemoryLocation::getAfter(address_, tags);
    };
    return one && other && analysis_.isNoAlias(locationOf(one), locationOf(other));
  }

private:
  TargetLibraryInfoImpl names_;
  TargetLibraryInfo library_;
  TypeBasedAAResult byType_{false};
  AAResults analysis_;
  const Value *address_;
};

enum class Relation : std::uint8_t { Inside, Outside, Unknown };

void addScope(Function &function, function_ref<Relation(const Instruction &)> relationOf) {
  MDBuilder builder(function.getContext());
  MDNode *scope = MDNode::get(function.getContext(),
                              builder.createAnonymousAliasScope(builder.createAnonymousAliasScopeDomain()));
  for (Instruction &access : instructions(function))
    if (const Relation relation = isa<LoadInst, StoreInst>(access) ? relationOf(access) : Relation::Unknown;
        relation != Relation::Unknown) {
      const unsigned kind =
          relation == Relation::Inside ? LLVMContext::MD_alias_scope : LLVMContext::MD_noalias;
      access.setMetadata(kind, MDNode::concatenate(access.getMetadata(kind), scope));
    }
  IRBuilder<>(&*function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca()).CreateNoAliasScopeDeclaration(scope);
}

MDNode *tagOf(const Instruction &access) {
  return access.getMetadata(LLVMContext::MD_tbaa);
}

ArrayRef<MDOperand> scopesIn(const MDNode *list) {
  return list ? list->operands() : ArrayRef<MDOperand>();
}

} // namespace

void scopeDummyArguments(Module &module) {
  if (!isFortran(module))
    return;
  TagRules rules(module);
  for (Function &function : module) {
    SetVector<MDNode *> stored;
    // The arguments of a function that nothing calls are the input's buffers, which lie apart.
    for (const Instruction &each : instructions(function))
      if (isa<StoreInst>(each) && tagOf(each) && !function.use_empty() &&
          !isa<AllocaInst>(getUnderlyingObject(getLoadStorePointerOperand(&each))))
        stored.insert(tagOf(each));
    for (MDNode *tag : stored)
      addScope(function, [&](const Instruction &access) {
        if (tagOf(access) == tag)
          return Relation::Inside;
        return rules.areApart(tagOf(access), tag) ? Relation::Outside : Relation::Unknown;
      });
  }
}

void scopeRestrictParameters(Module &module) {
  for (Function &function : module)
    for (const Argument &parameter : function.args()) {
      if (function.isDeclaration() || function.use_empty() || !parameter.hasNoAliasAttr())
        continue;
      const bool escapes = PointerMayBeCaptured(&parameter, true);
      addScope(function, [&](const Instruction &access) {
        SmallVector<const Value *> objects;
        getUnderlyingObjects(getLoadStorePointerOperand(&access), objects, nullptr, 0);
        if (is_contained(objects, &parameter))
          return objects.size() == 1 ? Relation::Inside : Relation::Unknown;
        return !escapes || all_of(objects, IsaPred<Argument, AllocaInst, GlobalValue>) ? Relation::Outside
                                                                                       : Relation::Unknown;
      });
    }
}

unsigned AliasClasses::classOf(const Instruction &access) {
  const bool typed = isa<LoadInst, StoreInst>(access) && !getLoadStoreType(&access)->isPointerTy();
  const Key key{access.getMetadata(LLVMContext::MD_alias_scope), access.getMetadata(LLVMContext::MD_noalias),
                typed ? tagOf(access) : nullptr};
  return classes_.try_emplace(key, classes_.size()).first->second;
}

std::optional<unsigned> AliasClasses::scopeBegunBy(const Instruction &instruction) {
  const auto *declaration = dyn_cast<NoAliasScopeDeclInst>(&instruction);
  if (!declaration)
    return std::nullopt;
  return scopes_.try_emplace(declaration->getScopeList()->getOperand(0), scopes_.size()).first->second;
}

std::vector<AliasClass> AliasClasses::list(Module &module) const {
  const auto domainOf = [](const Metadata *scope) { return cast<MDNode>(scope)->getOperand(1).get(); };
  std::map<MDNode *, std::vector<unsigned>> byType;
  // Only C and C++ have rules for types. The pairs of a struct's many fields would cost more than they tell.
  for (const auto &[key, number] : classes_)
    if (key.type && key.type->getOperand(0) == key.type->getOperand(1) && !isFortran(module))
      byType[key.type].push_back(number);

  std::vector<AliasClass> classes(classes_.size());
  for (const auto &[key, number] : classes_) {
    // An access that may go through either of two pointers of one function is known to be in neither scope.
    for (const Metadata *scope : scopesIn(key.scopes))
      if (scopes_.contains(scope) && count_if(scopesIn(key.scopes), [&](const Metadata *other) {
                                       return domainOf(other) == domainOf(scope);
                                     }) == 1)
        classes[number].scopes.push_back(scopes_.at(scope));
    for (const Metadata *scope : scopesIn(key.outsideScopes))
      if (scopes_.contains(scope))
        classes[number].outsideScopes.push_back(scopes_.at(scope));
  }
  TagRules rules(module);
  for (const auto &[type, numbers] : byType)
    for (const auto &[otherType, others] : byType)
      if (rules.areApart(type, otherType))
        for (const unsigned number : numbers)
          append_range(classes[number].otherTypes, others);
  return classes;
}

} // namespace looptune
