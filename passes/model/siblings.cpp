#include "passes/model/siblings.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace looptune {
namespace {

/// The first loop that is met after this one, within one iteration of the loop around them.
Loop *followerOf(const Loop &loop, const LoopInfo &loops) {
  const Loop *parent = loop.getParentLoop();
  SetVector<BasicBlock *> reached;
  if (BasicBlock *exit = loop.getUniqueExitBlock())
    reached.insert(exit);
  for (std::size_t next = 0; next < reached.size(); ++next) {
    Loop *own = loops.getLoopFor(reached[next]);
    if (own == parent && !loops.isLoopHeader(reached[next]))
      reached.insert_range(successors(reached[next]));
    else if (own && own != &loop && own->getParentLoop() == parent)
      return own;
  }
  return nullptr;
}

} // namespace

std::vector<Loop *> siblingsFrom(Loop &first, std::size_t count, const LoopInfo &loops) {
  std::vector<Loop *> siblings;
  for (Loop *each = &first; each && siblings.size() < count && !is_contained(siblings, each);
       each = followerOf(*each, loops))
    siblings.push_back(each);
  return siblings;
}

} // namespace looptune
