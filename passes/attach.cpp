#include "passes/attach.h"

#include "passes/hint/settings.h"
#include "passes/metadata.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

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
  const bool ivdep = any_of(hint, [](const HintNode &node) { return isIvdepKey(node.key()); });
  loop.setLoopID(writeHint(loop.getHeader()->getContext(), loop.getLoopID(), hint,
                           ivdep ? groupAccesses(loop) : nullptr));
  if (readSettings(hint).jam > 0)
    for (Loop *inner : loop)
      removeProperties(*inner, isProgressKey);
}

void attachHints(Module &module, const std::map<LoopKey, Hint> &hints) {
  for (Function &function : module)
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      if (const auto found = hints.find(key); found != hints.end())
        attachHint(loop, found->second);
    });
}

} // namespace looptune
