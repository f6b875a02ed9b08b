#include "passes/ir/attach.h"

#include "passes/hint/settings.h"
#include "passes/ir/metadata.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace looptune {

MDNode *groupAccesses(const Loop &loop) {
  MDNode *group = MDNode::getDistinct(loop.getHeader()->getContext(), {});
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block)
      if (instruction.mayReadOrWriteMemory())
        instruction.setMetadata(
            LLVMContext::MD_access_group,
            uniteAccessGroups(instruction.getMetadata(LLVMContext::MD_access_group), group));
  return group;
}

void attachHint(Loop &loop, const Hint &hint) {
  if (hasGuards(hint)) {
    if (const Hint atOnce = outsideGuards(hint); !atOnce.empty())
      attachHint(loop, atOnce);
    removeProperties(loop, isGuardKey);
    Hint guards;
    copy_if(hint, std::back_inserter(guards), [](const HintNode &node) { return isGuardKey(node.key()); });
    for (Metadata *property :
         drop_begin(writeHint(loop.getHeader()->getContext(), nullptr, guards, nullptr)->operands()))
      addProperty(loop, property);
    return;
  }
  const bool ivdep = any_of(hint, [](const HintNode &node) { return isIvdepKey(node.key()); });
  loop.setLoopID(writeHint(loop.getHeader()->getContext(), loop.getLoopID(), hint,
                           ivdep ? groupAccesses(loop) : nullptr));
  // Clang omits mustprogress from the direct subloops of a loop that is to be unrolled and jammed.
  if (readSettings(hint).jam > 0)
    for (Loop *inner : loop)
      removeProperties(*inner, [](std::string_view key) { return key == release::key::progress; });
}

void applyHints(Module &module, const HintSet &hints) {
  for (Function &function : module)
    forEachLoop(function, [&](Loop &loop) {
      if (const Hint *hint = hints(loop))
        attachHint(loop, *hint);
    });
}

HintSet hintsByKey(std::map<LoopKey, Hint> hints) {
  return [hints = std::move(hints)](const Loop &loop) {
    const std::optional<LoopKey> key = keyOf(loop);
    return key && hints.contains(*key) ? &hints.at(*key) : nullptr;
  };
}

} // namespace looptune
