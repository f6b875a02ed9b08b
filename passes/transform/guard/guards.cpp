#include "passes/transform/guard/guards.h"

#include "passes/calls/resolver.h"
#include "passes/exactness/dead_stores.h"
#include "passes/exactness/float_flags.h"
#include "passes/exactness/hidden_errno.h"
#include "passes/exactness/hint_safety.h"
#include "passes/formats/switching.h"
#include "passes/hint/growth.h"
#include "passes/ir/attach.h"
#include "passes/ir/features.h"
#include "passes/ir/metadata.h"
#include "passes/model/float_order.h"
#include "passes/source/source_names.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/flags/speculation.h"
#include "passes/transform/guard/cases.h"
#include "passes/transform/guard/rounding.h"
#include "passes/transform/guard/switching.h"
#include "passes/transform/lowering/lowering.h"
#include "passes/transform/region/canonical.h"
#include "passes/transform/region/enclosure.h"
#include "passes/transform/region/inclusive_ranges.h"
#include "passes/transform/region/small_copies.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/LoopPeel.h>
#include <llvm/Transforms/Utils/LoopSimplify.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace looptune {
namespace {

Hint hintOf(const Loop &loop) {
  return readHint(loop.getLoopID());
}

bool hasGuardMetadata(const BasicBlock &block) {
  const MDNode *id = block.getTerminator()->getMetadata(LLVMContext::MD_loop);
  return id && any_of(id->operands(), [](const Metadata *each) {
           return isGuardKey(propertyKey(each)) || propertyKey(each) == caseKey;
         });
}

/// Fast-math flags allow any floating-point flag, and any zero.
bool isRelaxedIn(Function &copy) {
  return any_of(instructions(copy), isRelaxed);
}

/// It must come before an operand can become a constant, which would win a tie.
void spellOutTies(Function &copy) {
  if (!isRelaxedIn(copy))
    for (Instruction *extreme : to_vector(make_pointer_range(make_filter_range(instructions(copy), mayTie))))
      spellOutExtreme(*extreme);
}

/// Keeps the passes that follow from choosing another zero in the copy, and from raising a flag there.
void restrain(const NestCopy &copy) {
  Function &function = copy.function();
  function.addFnAttr(lowerAttribute);
  if (isRelaxedIn(function))
    return;
  spellOutTies(function);
  function.addFnAttr(quietAttribute);
  restrainSpeculation(function, copy.analyses());
}

void settle(const NestCopy &copy) {
  if (isRelaxedIn(copy.function()))
    return;
  canonicalise(copy.function(), copy.analyses());
  settleSpeculation(copy.function(), copy.analyses());
}

/// Names the limit that a loop of the copy exceeds if it is unrolled as asked.
Obstacle excessOfFullUnrolling(const NestCopy &copy) {
  Growth most;
  for (const Loop *loop : copy.get<LoopAnalysis>().getLoopsInPreorder())
    if (settingsOf(*loop).unroll == Settings::Unroll::Full)
      most.copies = std::max<std::uint64_t>(
          most.copies, copy.get<ScalarEvolutionAnalysis>().getSmallConstantTripCount(loop));
  const std::string excess = most.excess();
  return excess.empty() ? Obstacle() : Refusal(cause::overLimit, excess);
}

void simplify(const NestCopy &copy) {
  looptune::simplify(copy.function(), copy.analyses());
}

/// The rest of the search becomes a call, so that one which ends at once saves no registers for vectors.
void peelShortSearches(const NestCopy &copy) {
  constexpr unsigned iterations = 4;
  spellOutTies(copy.function());
  canonicalise(copy.function(), copy.analyses());
  if (ValueToValueMapTy peeled; copy.nest().isInnermost() && canPeel(&copy.nest()))
    peelLoop(&copy.nest(), iterations, false, &copy.get<LoopAnalysis>(), &copy.get<ScalarEvolutionAnalysis>(),
             copy.get<DominatorTreeAnalysis>(), &copy.get<AssumptionAnalysis>(), true, peeled);
  copy.forgetAnalyses();
}

class GuardPass {
public:
  GuardPass(FunctionAnalysisManager &analyses, const GuardHooks &hooks, Ways ways)
      : analyses_(analyses), hooks_(hooks), ways_(std::move(ways)) {}

  void run(Function &function) {
    if (none_of(function, hasGuardMetadata))
      return;
    std::vector<BasicBlock *> headers;
    for (const Loop *loop : analyses_.getResult<LoopAnalysis>(function).getLoopsInPreorder())
      headers.push_back(loop->getHeader());
    const BasicBlock *deferred = nullptr;
    for (BasicBlock *header : headers) {
      Loop &loop = loopAt(*header);
      if (!awaitsGuard(loop) || (deferred && loopAt(*deferred).contains(&loop)))
        continue;
      if (hooks_.defers && hooks_.defers(loop)) {
        deferred = header;
        continue;
      }
      if (hooks_.switches && hasCase(loop))
        clockOrLeave(*header);
      if (hasGuards(hintOf(loopAt(*header))))
        guard(*header);
      while (hasCase(loopAt(*header))) {
        takeCase(loopAt(*header));
        if (hasGuards(hintOf(loopAt(*header))))
          guard(*header);
      }
    }
  }

private:
  /// Each install invalidates the function's loops, so they are kept by their headers.
  [[nodiscard]] Loop &loopAt(const BasicBlock &header) const {
    return *analyses_.getResult<LoopAnalysis>(const_cast<Function &>(*header.getParent()))
                .getLoopFor(&header);
  }

  /// Brings the loop into simplified and LCSSA form. That may give a loop with two latches a new header.
  Loop &prepared(BasicBlock &header) const {
    Function &function = *header.getParent();
    Loop &loop = loopAt(header);
    DominatorTree &dominators = analyses_.getResult<DominatorTreeAnalysis>(function);
    LoopInfo &loops = analyses_.getResult<LoopAnalysis>(function);
    bool changed = simplifyLoop(&loop, &dominators, &loops, nullptr, nullptr, nullptr, false);
    changed |= formLCSSARecursively(loop, dominators, &loops, nullptr);
    if (changed)
      analyses_.invalidate(function, PreservedAnalyses::none());
    return loopAt(header);
  }

  /// A nest that holds another slot's loops stays as it is, since its copies would lack their arms.
  void clockOrLeave(BasicBlock &header) const {
    const unsigned slot = switching::slotOf(*modelsOfCases(loopAt(header)).begin());
    const auto isOfSlot = [&](const Loop *loop) {
      return all_of(modelsOfCases(*loop), [&](unsigned model) { return switching::slotOf(model) == slot; });
    };
    if (all_of(loopAt(header).getLoopsInPreorder(), isOfSlot) && prepared(header).getLoopPreheader())
      addClock(loopAt(header), slot);
    else
      for (const auto loops = loopAt(header).getLoopsInPreorder();
           Loop *loop : make_filter_range(loops, isOfSlot))
        removeProperties(*loop, [](std::string_view key) { return key == caseKey || key == lockedKey; });
    analyses_.invalidate(*header.getParent(), PreservedAnalyses::none());
  }

  std::unique_ptr<NestCopy> copyOf(Loop &nest) const {
    std::unique_ptr<NestCopy> copy = NestCopy::of(nest, analyses_);
    if (hooks_.onNewCopy)
      hooks_.onNewCopy(*copy);
    return copy;
  }

  [[nodiscard]] ScheduleOptions scheduleOptions() const {
    const auto tell = [&](const Plan &plan) {
      Shapes shapes;
      SourceNames names(shapes);
      for_each(plan.describe(names), hooks_.onPlan);
    };
    return {hooks_.mayFork, hooks_.onPlan ? std::function(tell) : nullptr};
  }

  void guard(BasicBlock &header) {
    const Settings guards = guardsOf(settingsOf(loopAt(header)));
    Obstacle refusal = refuseIf(guards.enclosed, cause::notEnclosed);
    if (!refusal && guards.siblings > 0) {
      OrRefusal<BranchInst *> latch = enclose(prepared(header), guards.siblings, analyses_);
      if (refusal = latch.obstacle(); latch) {
        guard(*(*latch)->getSuccessor(0));
        return dissolve(**latch, analyses_);
      }
    }
    if (!refusal && hooks_.objection)
      refusal = hooks_.objection(loopAt(header));
    if (!refusal)
      refusal = NestCopy::obstacleIn(prepared(header), analyses_, guards);
    if (!refusal)
      refusal = addCopies(header, guards);
    for (Loop *loop : loopAt(header).getLoopsInPreorder()) {
      if (hasGuards(hintOf(*loop))) {
        if (hooks_.onOutcome)
          hooks_.onOutcome(*loop, refusal);
        removeProperties(*loop, [more = hasCase(*loop)](std::string_view key) {
          return isGuardKey(key) || (key == lockedKey && !more);
        });
      }
      // What LLVM does to the original says nothing of the hint.
      if (!refusal && keyOf(*loop))
        stampKey(*loop, noKey);
    }
  }

  /// Adds a copy for each case of values. Returns why there is none.
  Obstacle addCopies(BasicBlock &header, const Settings &guards) {
    Function &function = *header.getParent();
    const Pins pins =
        Pins::of(prepared(header), function.hasFnAttribute(copyAttribute) ? nullptr : &ways_, hooks_.links);
    Obstacle refusal = pins.obstacleIn(loopAt(header), analyses_.getResult<TargetLibraryAnalysis>(function));
    if (refusal)
      return refusal;
    bool installed = false;
    for (const ValueCase &values : guards.values.empty() ? ValueCases{{}} : guards.values) {
      const std::unique_ptr<NestCopy> copy = copyOf(prepared(header));
      pins.pinIn(*copy);
      for (Loop *loop : copy->nest().getLoopsInPreorder()) {
        removeProperties(*loop, [](std::string_view key) { return key == caseKey || key == copiedKey; });
        addProperty(*loop,
                    MDNode::get(function.getContext(), MDString::get(function.getContext(), copiedKey)));
      }
      if (IRBuilder<> ir(copy->endOf(NestCopy::Entry)); hooks_.beforeTests && !installed)
        hooks_.beforeTests(ir, copy->original());
      if (refusal = assume(*copy, guards, values, pins); refusal)
        continue;
      const bool mayFail = copy->hasTests();
      if (refusal = finish(*copy, guards); refusal)
        continue;
      installed = true;
      if (!mayFail)
        break;
    }
    if (installed && pins.pinInOriginal())
      analyses_.invalidate(function, PreservedAnalyses::none());
    return installed ? Obstacle() : refusal;
  }

  Obstacle assume(const NestCopy &copy, const Settings &guards, const ValueCase &values,
                  const Pins &pins) const {
    if (Obstacle obstacle =
            guards.cpuLevel > 0 ? obstacleToLevel(copy.original(), guards.cpuLevel) : Obstacle())
      return obstacle;
    const EarlyLoads loads = guards.noOverlap ? hoistReloads(copy) : EarlyLoads();
    if (Obstacle obstacle =
            guards.callee.empty() ? Obstacle() : requireCallee(copy, guards.callee, hooks_.links))
      return obstacle;
    if (Obstacle obstacle = guards.inlines ? inlineCalls(copy, hooks_.links) : Obstacle())
      return obstacle;
    if (countInclusiveRanges(copy.nest()))
      copy.forgetAnalyses();
    if (!values.empty())
      requireValues(copy, loads, values);
    if (spellOutSmallCopies(copy.function()))
      copy.forgetAnalyses();
    if (guards.checksPass)
      requireChecksPass(copy);
    if (Obstacle obstacle = obstacleInCalleesChecks(copy))
      return obstacle;
    if (!passHintsToCopy(copy))
      return cause::unknownCount;
    MemoryPairs apart;
    Obstacle obstacle = guards.noOverlap ? requireNoOverlap(copy, loads, apart) : Obstacle();
    if (!guards.noOverlap)
      requireTypesApart(copy);
    if (!obstacle && guards.vectorSqrt)
      obstacle = obstacleToLateErrno(copy);
    return !obstacle ? pins.obstacleIn(copy) : obstacle;
  }

  /// Tests the trip counts that are known before the nest, and leaves on each loop only the guards that must
  /// be tested before that loop. False if the nest's own count is needed and not known.
  static bool passHintsToCopy(const NestCopy &copy) {
    for (Loop *loop : copy.nest().getLoopsInPreorder()) {
      const Hint hint = hintOf(*loop);
      if (!hasGuards(hint))
        continue;
      Settings rest = guardsOf(readSettings(hint));
      // Every loop runs at least once, so that test needs no count.
      if (rest.minTrips == 1 && loop->isOutermost())
        rest.minTrips = 0;
      // An inner loop's count may depend on its own guards.
      const bool onlyCounts =
          rest == Settings{.minTrips = rest.minTrips, .maxTrips = rest.maxTrips, .enclosed = rest.enclosed};
      if (rest.minTrips + rest.maxTrips > 0 && (loop->isOutermost() || onlyCounts) &&
          requireTrips(copy, *loop, rest))
        rest.minTrips = rest.maxTrips = 0;
      if (loop->isOutermost() && rest.minTrips + rest.maxTrips > 0)
        return false;
      rest.enclosed = false;
      Hint left = loop->isOutermost() ? Hint() : toHint(rest);
      if (const auto inside = std::ranges::find(hint, inCopyKey, &HintNode::key); inside != hint.end())
        left.push_back(*inside);
      removeProperties(*loop, isGuardKey);
      if (!left.empty())
        attachHint(*loop, left);
    }
    return true;
  }

  /// `knownLibm` is as knownLibmAttribute.
  Obstacle tune(const NestCopy &copy, const Settings &guards, const std::string &knownLibm) {
    if (!knownLibm.empty() && fuses(copy.function()))
      copy.function().addFnAttr(knownLibmAttribute, knownLibm);
    const bool mayFail = copy.hasTests() || guards.cpuLevel > 0;
    if (guards.extremesAsBits)
      keepExtremesAsBits(copy);
    if (guards.vectorSqrt)
      setErrnoLate(copy);
    for (Loop *loop : copy.nest().getLoopsInPreorder())
      if (const Hint hint = hintOf(*loop); hasGuards(hint) && guardsOf(readSettings(hint)) == Settings{})
        attachHint(*loop, insideGuards(hint));
    if (auto *latch = dyn_cast<BranchInst>(copy.nest().getLoopLatch()->getTerminator());
        latch && endsEnclosure(*latch))
      dissolve(*latch, analyses_);
    copy.forgetAnalyses();
    run(copy.function());
    if (Obstacle excess = excessOfFullUnrolling(copy))
      return excess;
    restrain(copy);
    simplify(copy);
    releaseNeedlessHolds(copy.function(), analyses_);
    if (hasNestHints(copy.function())) {
      if (any_of(copy.get<LoopAnalysis>().getLoopsInPreorder(),
                 [](const Loop *loop) { return mayDropLastUpdate(*loop); }))
        return cause::discardedResults;
      if (Obstacle obstacle = carryOutNestHints(copy.function(), analyses_, scheduleOptions()))
        return obstacle;
    }
    if (any_of(make_pointer_range(copy.function()), hidesErrno))
      return cause::hiddenErrno;
    if (hooks_.onCopy)
      hooks_.onCopy(copy.function());
    settle(copy);
    // Polly adds scopes of its own.
    copy.declareScopes();
    for (const Loop *nest : copy.get<LoopAnalysis>())
      if (Obstacle fault = faultOfLlvmIn(*nest))
        return fault;
    // A copy with no test and no loop takes the nest's place, and so hands the loop around it to the
    // vectoriser.
    if (copy.original().getParentLoop() && copy.get<LoopAnalysis>().empty() && !mayFail &&
        isRiskyToUnrollAway(copy.original()))
      return cause::earlyUnrolling;
    return {};
  }

  Obstacle finish(NestCopy &copy, const Settings &guards) {
    // Only the function around the nest shows which of its results are read.
    if (hasNestKinds(settingsOf(copy.nest())) && mayLeaveResultsUnread(copy.original()))
      return cause::discardedResults;
    const std::string knownLibm = guards.knownLibm ? libmNamesIn(copy.nest()) : "";
    if (!knownLibm.empty())
      requireKnownLibm(copy);
    if (guards.cpuLevel > 0)
      requireLevel(copy, guards.cpuLevel);
    if (guards.cpuModel > 0 && hooks_.switches)
      requireArm(copy, switching::armOf(guards.cpuModel));
    else if (guards.cpuModel > 0)
      requireModel(copy, guards.cpuModel);
    if (IRBuilder<> ir(copy.endOf(NestCopy::Last)); hooks_.lastTest) {
      // It gets a block of its own, which only calls that passed every other test reach.
      BasicBlock *failed = copy.endOf(NestCopy::Last)->getSuccessor(1);
      BasicBlock *passed = copy.endOf(NestCopy::Last)->getSuccessor(0);
      BasicBlock *rest = passed->splitBasicBlock(passed->begin());
      passed->getTerminator()->eraseFromParent();
      ir.SetInsertPoint(passed);
      ir.CreateCondBr(hooks_.lastTest(ir, copy.original()), rest, failed);
    }
    copy.forgetAnalyses();
    const bool searches = settingsOf(copy.nest()).searchWidth > 0;
    if (searches)
      peelShortSearches(copy);
    if (guards.cpuLevel == 0 && !searches) {
      if (Obstacle obstacle = tune(copy, guards, knownLibm))
        return obstacle;
    } else {
      // The tests stay in code for any CPU, so only the nest is copied again.
      const std::unique_ptr<NestCopy> wide = copyOf(prepared(*copy.nest().getHeader()));
      if (guards.cpuLevel > 0) {
        wide->function().setName(copy.function().getName() + ".v" + Twine(guards.cpuLevel));
        compileForLevel(wide->function(), guards.cpuLevel, !knownLibm.empty());
      } else {
        wide->function().setName(copy.function().getName() + ".search");
      }
      // What the target can do is cached with the function, and no invalidation clears that.
      analyses_.clear(wide->function(), wide->function().getName());
      if (Obstacle obstacle = tune(*wide, guards, knownLibm))
        return obstacle;
      wide->install(NestCopy::Install::InsteadOfOriginal);
      // A search has its first iterations here.
      removeUnreachableBlocks(copy.function());
      copy.forgetAnalyses();
      restrain(copy);
      simplify(copy);
      settle(copy);
    }
    copy.install(NestCopy::Install::BeforeOriginal);
    return {};
  }

  FunctionAnalysisManager &analyses_;
  const GuardHooks &hooks_;
  /// How the plain build settles the open choices of the functions that have guards.
  Ways ways_;
};

Ways rehearsePlainBuild(ArrayRef<Function *> guarded, const GuardHooks &hooks) {
  SetVector<const Function *> open;
  for (Function *function : guarded)
    forEachLoop(*function, [&](Loop &loop) {
      if (!hooks.links && awaitsGuard(loop) && (settingsOf(loop).siblings > 0 || hasOpenChoice(loop)))
        open.insert(function);
    });
  return rehearseChoices(open.getArrayRef(), hooks.pipeline, [&](Loop &loop) {
    if (hooks.makePlain)
      hooks.makePlain(loop);
  });
}

} // namespace

void carryOutGuards(Module &module, FunctionAnalysisManager &analyses, const GuardHooks &hooks) {
  auto guarded = to_vector(make_pointer_range(
      make_filter_range(module, [](const Function &each) { return any_of(each, hasGuardMetadata); })));
  if (guarded.empty())
    return;
  // What a copy inlines must not depend on the order of the file's functions.
  std::ranges::partition(guarded, [](Function *function) {
    bool inlines = false;
    forEachLoop(*function, [&](Loop &loop) { inlines |= settingsOf(loop).inlines; });
    return inlines;
  });
  GuardPass pass(analyses, hooks, rehearsePlainBuild(guarded, hooks));
  for (Function *function : guarded)
    pass.run(*function);
}

bool awaitsGuard(const Loop &loop) {
  return hasGuards(hintOf(loop)) || hasCase(loop);
}

} // namespace looptune
