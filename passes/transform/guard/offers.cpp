// What guards could do for a nest, as found on a copy that is thrown away.
#include "passes/calls/calls.h"
#include "passes/calls/resolver.h"
#include "passes/calls/section_copy.h"
#include "passes/ir/catalog.h"
#include "passes/ir/features.h"
#include "passes/transform/guard/guards.h"
#include "passes/transform/guard/rounding.h"
#include "passes/transform/region/canonical.h"
#include "passes/transform/region/inclusive_ranges.h"
#include "passes/transform/region/small_copies.h"
#include "support/target/target.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace looptune {
namespace {

/// Makes the copy with which an offer is made, or gives the offer its obstacle and returns null. The copy has
/// early loads only if the test of their overlap is possible.
std::unique_ptr<NestCopy> trialCopy(Loop &nest, FunctionAnalysisManager &analyses, EarlyLoads &loads,
                                    GuardOffer &offer) {
  const std::string callee = recordedCallee(nest);
  const bool inlines = sectionCopyIn(nest) || any_of(nest.blocks(), [](const BasicBlock *block) {
                         return any_of(*block, callsKnownFunction);
                       });
  if (offer.obstacle = NestCopy::obstacleIn(nest, analyses, {.inlines = inlines, .callee = callee});
      !offer.obstacle)
    offer.obstacle =
        Pins::of(nest, nullptr, false)
            .obstacleIn(nest, analyses.getResult<TargetLibraryAnalysis>(*nest.getHeader()->getParent()));
  if (offer.obstacle)
    return nullptr;
  for (const bool early : {true, false}) {
    std::unique_ptr<NestCopy> copy = NestCopy::of(nest, analyses);
    loads = early ? hoistReloads(*copy) : EarlyLoads();
    offer.apart.clear();
    if (offer.obstacle = callee.empty() ? Obstacle() : requireCallee(*copy, callee, false); offer.obstacle)
      break;
    if (inlines && inlineCalls(*copy, false)) {
      offer.obstacle = NestCopy::obstacleIn(nest, analyses, {.callee = callee});
      break;
    }
    offer.gainsByCopy = countInclusiveRanges(copy->nest());
    offer.gainsByCopy |= spellOutSmallCopies(copy->function());
    copy->forgetAnalyses();
    offer.hasChecks = requireChecksPass(*copy);
    if (offer.obstacle = obstacleInCalleesChecks(*copy); offer.obstacle)
      break;
    if (!early || !requireNoOverlap(*copy, loads, offer.apart)) {
      offer.loadsEarly = !loads.empty();
      offer.callee = callee;
      offer.inlines = inlines;
      return copy;
    }
  }
  return nullptr;
}

/// Uses up the copy. The offer's arrays are the original's, or null.
NestOffer examineSimplified(const NestCopy &copy, const EarlyLoads &loads) {
  const bool isInnermost = copy.nest().isInnermost();
  ValueMap<Value *, Value *> sources;
  for (const auto &[load, early] : loads)
    sources[load] = early.source;
  // What LLVM does to a trial says nothing of the loop.
  for (Loop *loop : copy.nest().getLoopsInPreorder())
    stampKey(*loop, noKey);
  simplify(copy.function(), copy.analyses());
  prepareNests(copy.function(), copy.analyses());
  const LoopInfo &loops = copy.get<LoopAnalysis>();
  const auto fullest =
      std::ranges::max_element(loops, {}, [](const Loop *each) { return fullnessOf(*each); });
  if (fullest == loops.end() || (*fullest)->isInnermost() != isInnermost)
    return {};
  NestOffer offer = examineNest(**fullest, copy.analyses());
  const auto inOriginal = [&](Value *array) {
    return !array ? nullptr : isa<Instruction>(array) ? sources.lookup(array) : copy.originalOf(array);
  };
  for (Obstacle &obstacle : make_second_range(offer.steps))
    if (obstacle)
      obstacle->arrays = {inOriginal(obstacle->arrays.first), inOriginal(obstacle->arrays.second)};
  return offer;
}

} // namespace

GuardOffer examineGuards(Loop &nest, FunctionAnalysisManager &analyses) {
  GuardOffer offer;
  EarlyLoads loads;
  const std::unique_ptr<NestCopy> copy = trialCopy(nest, analyses, loads, offer);
  if (!copy)
    return offer;
  for (const auto &[invariant, root] : invariantsOf(*copy, loads))
    offer.invariants[invariant] = loads.contains(root) ? loads[root].source : copy->originalOf(root);
  offer.callsSqrt = !squareRootsIn(copy->nest()).empty() && !obstacleToLateErrno(*copy);
  offer.hasExtremes = hasExtremes(copy->nest());
  offer.countable = requireTrips(*copy, copy->nest(), {});
  for (const CpuLevel &level : reverse(hostTarget.levels))
    if (!obstacleToLevel(nest, level.number))
      offer.cpuLevels.push_back(level.number);
  const std::string libmNames = libmNamesIn(copy->nest());
  offer.callsLibm = !libmNames.empty() && (fuses(copy->function()) || !offer.cpuLevels.empty());
  if (offer.callsLibm)
    copy->function().addFnAttr(knownLibmAttribute, libmNames);
  if (offer.hasExtremes && !nest.isInnermost())
    keepExtremesAsBits(*copy);
  if (offer.callsSqrt)
    setErrnoLate(*copy);
  offer.nest = examineSimplified(*copy, loads);
  return offer;
}

void surveyInvariants(Loop &nest, FunctionAnalysisManager &analyses,
                      function_ref<void(IRBuilder<> &, Invariant, Value *)> report) {
  GuardOffer offer;
  EarlyLoads loads;
  const std::unique_ptr<NestCopy> copy = trialCopy(nest, analyses, loads, offer);
  if (!copy)
    return;
  IRBuilder<> ir(copy->endOf(NestCopy::Entry));
  for (const auto &[invariant, root] : invariantsOf(*copy, loads))
    report(ir, invariant, root);
  copy->endOf(NestCopy::Entry)->setCondition(ir.getFalse());
  removeUnreachableBlocks(copy->function());
  copy->install(NestCopy::Install::BeforeOriginal);
}

} // namespace looptune
