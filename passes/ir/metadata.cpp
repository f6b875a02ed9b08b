#include "passes/ir/metadata.h"

#include "passes/hint/settings.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>

using namespace llvm;

namespace looptune {
namespace {

using Operands = SmallVector<Metadata *, 8>;

bool isPlaceOrFact(const Metadata *property) {
  return isa_and_nonnull<DILocation>(property) || isLoopFactKey(propertyKey(property));
}

Hint readOperands(const MDNode &node, int depth) {
  Hint out;
  for (const Metadata *operand : node.operands()) {
    if (!operand || operand == &node || isPlaceOrFact(operand))
      continue;
    if (const auto *text = dyn_cast<MDString>(operand)) {
      out.push_back({text->getString().str()});
    } else if (const auto *number = mdconst::dyn_extract<ConstantInt>(operand)) {
      if (number->getBitWidth() == 1)
        out.push_back({number->isOne()});
      else
        out.push_back({number->getValue().sextOrTrunc(64).getSExtValue()});
    } else if (const auto *tuple = dyn_cast<MDTuple>(operand); tuple && depth < maxHintDepth) {
      const std::string_view key = propertyKey(tuple);
      if (!isIvdepKey(key))
        out.push_back({readOperands(*tuple, depth + 1)});
      else if (depth == 0 || propertyKey(&node) == inCopyKey)
        out.push_back({Hint{{std::string(key)}}});
    }
  }
  return out;
}

/// Each follow-up starts with `inherited`, as in clang's output, or the new loop would lose them.
Metadata *writeNode(LLVMContext &context, const HintNode &node, const Operands &inherited) {
  if (const auto *text = node.as<std::string>())
    return MDString::get(context, *text);
  if (const auto *flag = node.as<bool>())
    return ConstantAsMetadata::get(ConstantInt::getBool(context, *flag));
  if (const auto *number = node.as<std::int64_t>())
    return ConstantAsMetadata::get(
        ConstantInt::getSigned(Type::getIntNTy(context, isInt<32>(*number) ? 32 : 64), *number));
  Operands operands;
  for (const HintNode &inner : std::get<Hint>(node.value)) {
    operands.push_back(writeNode(context, inner, inherited));
    if (operands.size() == 1 && isFollowupKey(node.key()))
      operands.append(inherited);
  }
  return MDNode::get(context, operands);
}

Operands propertiesOf(const Loop &loop) {
  const MDNode *id = loop.getLoopID();
  return id ? Operands(drop_begin(id->operands())) : Operands();
}

} // namespace

std::string_view propertyKey(const Metadata *property) {
  if (const auto *tuple = dyn_cast_or_null<MDTuple>(property); tuple && tuple->getNumOperands() > 0)
    property = tuple->getOperand(0);
  const auto *text = dyn_cast_or_null<MDString>(property);
  return text ? std::string_view(text->getString()) : std::string_view();
}

MDNode *makeLoopId(LLVMContext &context, ArrayRef<Metadata *> properties) {
  Operands operands{nullptr};
  append_range(operands, properties);
  MDNode *id = MDNode::getDistinct(context, operands);
  id->replaceOperandWith(0, id);
  return id;
}

Settings settingsOf(const Loop &loop) {
  return readSettings(readHint(loop.getLoopID()));
}

void addProperty(Loop &loop, Metadata *property) {
  Operands properties = propertiesOf(loop);
  properties.push_back(property);
  loop.setLoopID(makeLoopId(loop.getHeader()->getContext(), properties));
}

void removeProperties(Loop &loop, function_ref<bool(std::string_view)> unwanted) {
  const auto isUnwanted = [&](const Metadata *property) { return unwanted(propertyKey(property)); };
  if (Operands properties = propertiesOf(loop); any_of(properties, isUnwanted)) {
    erase_if(properties, isUnwanted);
    loop.setLoopID(makeLoopId(loop.getHeader()->getContext(), properties));
  }
}

Hint readHint(const MDNode *loopId) {
  return loopId ? readOperands(*loopId, 0) : Hint{};
}

MDNode *writeHint(LLVMContext &context, const MDNode *old, const Hint &hint, MDNode *accessGroup) {
  Operands inherited;
  if (old)
    copy_if(old->operands(), std::back_inserter(inherited), isPlaceOrFact);
  const auto isIvdep = [](const HintNode &node) { return isIvdepKey(node.key()); };
  if (const auto ivdep = find_if(hint, isIvdep); ivdep != hint.end())
    inherited.push_back(MDNode::get(context, {MDString::get(context, ivdep->key()), accessGroup}));

  Operands properties = inherited;
  for (const HintNode &node : hint)
    if (!isIvdep(node))
      properties.push_back(writeNode(context, node, inherited));
  return makeLoopId(context, properties);
}

} // namespace looptune
