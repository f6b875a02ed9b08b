#include "passes/plugin/tag.h"

#include "passes/hint/spelling.h"
#include "passes/ir/metadata.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace looptune {

std::optional<Tag> tagOf(const Loop &loop) {
  const MDNode *node = findOptionMDForLoop(&loop, lockedKey);
  if (!node)
    return std::nullopt;
  const auto text = [&](unsigned index) { return cast<MDString>(node->getOperand(index))->getString(); };
  return Tag{text(1).str(), text(2).contains('r'), text(2).contains('i'), parseLlvm(text(3)),
             parseLlvm(text(4))};
}

void setTag(Loop &loop, const std::optional<Tag> &tag) {
  LLVMContext &context = loop.getHeader()->getContext();
  const auto text = [&](StringRef each) { return MDString::get(context, each); };
  removeProperties(loop, [](std::string_view key) { return key == lockedKey; });
  if (tag)
    addProperty(loop,
                MDNode::get(context, {text(lockedKey), text(tag->place),
                                      text(std::string(tag->reassoc ? "r" : "") + (tag->ivdep ? "i" : "")),
                                      text(toLlvm(tag->written)), text(toLlvm(tag->parked))}));
}

} // namespace looptune
