#include "passes/extract/sites.h"

#include "passes/calls/calls.h"
#include "passes/ir/catalog.h"
#include "passes/model/nest_model.h"
#include "support/limits.h"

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

/// How many levels of long loops the nest has.
int depthOf(const Loop &loop, ScalarEvolution &evolution) {
  int deepest = 0;
  for (const Loop *inner : longChildren(loop, evolution))
    deepest = std::max(deepest, depthOf(*inner, evolution));
  return deepest + 1;
}

/// Whether the loop indexes all the long loops inside it, and they do so in turn. Beyond the depth of a
/// matrix product it must be one nest, as a convolution is, and not a row of them.
bool isArrayNest(const Loop &loop, ScalarEvolution &evolution) {
  constexpr int deepest = 8;
  const std::vector<Loop *> children = longChildren(loop, evolution);
  const int depth = depthOf(loop, evolution);
  const auto isNest = [&](const Loop *each) { return !longChildren(*each, evolution).empty(); };
  return (depth <= 3 || (depth <= deepest && count_if(children, isNest) == 1)) &&
         all_of(children, [&](const Loop *inner) {
           return indexes(loop, *inner, evolution) && isArrayNest(*inner, evolution);
         });
}

recording::Outermost outermostOf(const Loop &loop, ScalarEvolution &evolution) {
  const std::vector<Loop *> children = longChildren(loop, evolution);
  if (!children.empty() && isArrayNest(loop, evolution))
    return recording::Outermost::Indexes;
  // Only Polly can change a loop over time.
  return children.size() > 1 && depthOf(loop, evolution) > 2 &&
                 loop.getLoopsInPreorder().size() <= mostLoopsForPolly &&
                 all_of(children, [&](const Loop *inner) { return isArrayNest(*inner, evolution); })
             ? recording::Outermost::Steps
             : recording::Outermost::Plain;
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
    const recording::Outermost outermost = outermostOf(*loop, evolution);
    const bool tight = inner.empty() || outermost != recording::Outermost::Plain ||
                       (inner.size() == 1 && longChildren(*inner[0], evolution).empty());
    const bool innerIsHot = any_of(inner, [&](const Loop *each) { return holdsHot(each); });
    const bool worthIt = isHot(loop) ? tight || !innerIsHot
                                     : tight && !callsOutsideItsChildren(*loop, loops) &&
                                           (inner.empty() ? loop->getSubLoops().size() == 1 : innerIsHot);
    if (worthIt) {
      sites.push_back({loop, parent, outermost});
      parent = sites.size() - 1;
    } else if (isHot(loop)) {
      unlifted[keyOf(*loop).value_or(0)] =
          "it holds other hot loops, which are replayed one by one, so the code between them is not tuned";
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
