#include "passes/extract/sites.h"

#include "passes/analysis/calls.h"
#include "passes/analysis/nest_model.h"
#include "passes/ir/catalog.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

/// Calls that a guard or a nest hint can deal with do not count.
bool callsOutsideItsChildren(const Loop &loop, const LoopInfo &loops) {
  return any_of(loop.blocks(), [&](const BasicBlock *block) {
    return loops.getLoopFor(block) == &loop && any_of(*block, [](const Instruction &each) {
             return (isa<CallBase>(each) && !isa<IntrinsicInst>(each) && !callsThroughPointer(each) &&
                     !(each.getType()->isFloatingPointTy() && cast<CallBase>(each).onlyWritesMemory())) ||
                    each.isVolatile() || each.isAtomic();
           });
  });
}

/// Whether the loop's index picks the data of `inner`, as that of a loop that only repeats it does not.
bool indexes(const Loop &loop, const Loop &inner, ScalarEvolution &evolution) {
  return any_of(inner.blocks(), [&](BasicBlock *block) {
    return any_of(*block, [&](Instruction &each) {
      Value *address = getLoadStorePointerOperand(&each);
      return address && movesWith(evolution.getSCEV(address), loop);
    });
  });
}

/// Whether the loop indexes all the long loops inside it, and they do so in turn, to at most this depth.
bool isArrayNest(const Loop &loop, ScalarEvolution &evolution, int depth) {
  return all_of(longChildren(loop, evolution), [&](const Loop *inner) {
    return depth > 1 && indexes(loop, *inner, evolution) && isArrayNest(*inner, evolution, depth - 1);
  });
}

struct Chooser {
  const LoopInfo &loops;
  ScalarEvolution &evolution;
  const std::vector<Mark> &hot;
  std::map<Mark, std::string> &unlifted;
  std::vector<ChosenSite> sites;

  [[nodiscard]] bool isHot(const Loop *loop) const { return is_contained(hot, keyOf(*loop).value_or(0)); }
  [[nodiscard]] bool holdsHot(const Loop *loop) const {
    return any_of(loop->getLoopsInPreorder(), [&](const Loop *each) { return isHot(each); });
  }

  void choose(Loop *loop, std::optional<std::size_t> parent) {
    if (!holdsHot(loop))
      return;
    const std::vector<Loop *> inner = longChildren(*loop, evolution);
    constexpr int deepestNest = 3;
    const bool tight = isArrayNest(*loop, evolution, deepestNest) ||
                       (inner.size() == 1 && longChildren(*inner[0], evolution).empty());
    const bool innerIsHot = any_of(inner, [&](const Loop *each) { return holdsHot(each); });
    const bool worthIt = isHot(loop) ? tight || !innerIsHot
                                     : tight && !callsOutsideItsChildren(*loop, loops) &&
                                           (inner.empty() ? loop->getSubLoops().size() == 1 : innerIsHot);
    if (worthIt) {
      sites.push_back({loop, parent});
      parent = sites.size() - 1;
    } else if (isHot(loop)) {
      unlifted[keyOf(*loop).value_or(0)] = "it holds other hot loops, which are replayed one by one";
    }
    for (Loop *child : *loop)
      choose(child, parent);
  }
};

} // namespace

std::vector<Loop *> longChildren(const Loop &loop, ScalarEvolution &evolution) {
  constexpr unsigned fewTrips = 16;
  std::vector<Loop *> found;
  for (Loop *child : loop)
    if (const unsigned trips = evolution.getSmallConstantTripCount(child);
        trips == 0 || trips > fewTrips || !longChildren(*child, evolution).empty())
      found.push_back(child);
  return found;
}

std::vector<ChosenSite> chooseSites(const LoopInfo &loops, ScalarEvolution &evolution,
                                    const std::vector<Mark> &hot, std::map<Mark, std::string> &unlifted) {
  Chooser chooser{loops, evolution, hot, unlifted};
  for (Loop *nest : loops)
    chooser.choose(nest, std::nullopt);
  return std::move(chooser.sites);
}

} // namespace looptune
