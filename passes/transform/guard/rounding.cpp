#include "passes/transform/guard/rounding.h"

#include "passes/exactness/folding.h"
#include "passes/hint/kinds.h"
#include "passes/ir/metadata.h"
#include "passes/model/float_order.h"
#include "passes/transform/guard/steps.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>

using namespace llvm;

namespace looptune {
namespace {

bool guardsValues(const Loop &nest) {
  return any_of(nest.getLoopsInPreorder(),
                [](const Loop *loop) { return !settingsOf(*loop).values.empty(); });
}

/// The headers of the loops whose trip count is tested, which bounds it in one version or another.
std::vector<const BasicBlock *> boundedIn(const Loop &nest, bool byValues) {
  std::vector<const BasicBlock *> headers;
  SmallPtrSet<const Loop *, 8> reordered;
  if (any_of(nest.getLoopsInPreorder(),
             [](const Loop *loop) { return asksFor(&HintKind::joinsSiblings, settingsOf(*loop)); }))
    reordered.insert(nest.getParentLoop());
  for (const Loop *loop : nest.getLoopsInPreorder()) {
    const Settings hint = settingsOf(*loop);
    if (asksFor(&HintKind::cutsInnerLoops, hint) || reordered.contains(loop->getParentLoop()))
      reordered.insert(loop);
    if (byValues || hint.minTrips > 1 || hint.maxTrips > 0 || hasNestKinds(hint) || reordered.contains(loop))
      headers.push_back(loop->getHeader());
  }
  return headers;
}

Obstacle obstacleToRounding(Loop &nest, const FoldingTerms &terms) {
  for (Loop *loop : nest.getLoopsInPreorder()) {
    const FloatOrder order(*loop);
    if (mayNeed(outsideGuards(readHint(loop->getLoopID())), Safety::Reassoc) && order.accumulator)
      return cause::ownPragmaReorders;
    if (order.carriesProduct)
      return cause::carriedProduct;
    if (foldsByShape(*loop, terms))
      return cause::folding;
  }
  return {};
}

} // namespace

bool reordersSum(const Loop &nest) {
  return any_of(nest.getLoopsInPreorder(), [](const Loop *loop) {
    return mayNeed(readHint(loop->getLoopID()), Safety::Reassoc) && FloatOrder(*loop).accumulator;
  });
}

Pins Pins::of(Loop &nest, const Ways *ways, bool links) {
  Pins pins;
  pins.links_ = links;
  // LLVM does not take a pinned product for part of a sum, and so could not reorder that as a hint asks.
  if (reordersSum(nest))
    return pins;
  if (!links && knowsRounding(*nest.getHeader()->getParent()))
    pins.multiplyAdds_ = productsToPin(nest, guardsValues(nest));
  if (!ways || !hasOpenChoice(nest))
    return pins;
  // The linker optimises the plain build again, which no rehearsal shows.
  pins.isSettled_ = !links && isSettled(nest, *ways);
  for (BasicBlock *block : nest.blocks())
    for (Instruction &each : *block)
      if (isa<FPMathOperator>(each) && each.hasAllowContract() && !isRelaxed(each))
        pins.contractible_.emplace_back(&each, ways->lookup(&each));
  for (BasicBlock *block : nest.blocks())
    copy_if(make_pointer_range(*block), std::back_inserter(pins.ties_),
            [](const Instruction *each) { return mayTie(*each) && !isRelaxed(*each); });
  return pins;
}

Obstacle Pins::obstacleIn(Loop &nest, const TargetLibraryInfo &library) const {
  if (Obstacle obstacle =
          obstacleToRounding(nest, {.library = &library, .pinned = multiplyAdds_, .links = links_}))
    return obstacle;
  if (!isSettled_)
    return cause::openChoice;
  // The copy is judged by itself, but what it leaves behind may be a constant too.
  const bool byValues = guardsValues(nest);
  const std::vector<const BasicBlock *> bounded = boundedIn(nest, byValues);
  return refuseIf(!bounded.empty() && foldsByShape(nest, {.library = &library,
                                                          .bounded = bounded,
                                                          .guardsValues = byValues,
                                                          .onlyAfter = true,
                                                          .pinned = multiplyAdds_,
                                                          .links = links_}),
                  cause::folding);
}

Obstacle Pins::obstacleIn(const NestCopy &copy) const {
  std::vector<const BasicBlock *> bounded = boundedIn(copy.original(), false);
  for (const BasicBlock *&header : bounded)
    header = cast<BasicBlock>(copy.copyOf(const_cast<BasicBlock *>(header)));
  return obstacleToRounding(
      copy.nest(), {.library = &copy.get<TargetLibraryAnalysis>(), .bounded = bounded, .links = links_});
}

void Pins::pin(function_ref<Instruction *(Instruction *)> counterpart) const {
  pinRounding(to_vector(make_filter_range(map_range(multiplyAdds_, counterpart), std::identity())));
  const auto own = to_vector(map_range(make_first_range(contractible_), counterpart));
  SmallVector<Instruction *> unfused;
  for (const auto &[operation, way] : zip(own, make_second_range(contractible_)))
    isFused(way) ? fuse(*operation, way) : unfused.push_back(operation);
  for (Instruction *operation : unfused)
    operation->setHasAllowContract(false);
  // A product that is left without a use would still count as one that the nest computes.
  for (Instruction *operation : reverse(unfused))
    if (isa<BinaryOperator, UnaryOperator>(operation) && operation->use_empty())
      operation->eraseFromParent();
}

void Pins::pinIn(const NestCopy &copy) const {
  pin([&](Instruction *each) {
    return copy.original().contains(each) ? cast<Instruction>(copy.copyOf(each)) : nullptr;
  });
  copy.forgetAnalyses();
}

bool Pins::pinInOriginal() const {
  pin([](Instruction *each) { return each; });
  for (Instruction *each : ties_)
    spellOutExtreme(*each);
  return !multiplyAdds_.empty() || !contractible_.empty() || !ties_.empty();
}

} // namespace looptune
