#include "passes/exactness/hint_safety.h"

#include "passes/exactness/dead_stores.h"
#include "passes/exactness/float_flags.h"
#include "passes/exactness/forwarding_fault.h"
#include "passes/exactness/hidden_errno.h"
#include "passes/exactness/jam_fault.h"
#include "passes/exactness/loop_shapes.h"
#include "passes/exactness/open_choices.h"
#include "passes/exactness/wrap_fault.h"
#include "passes/hint/kinds.h"
#include "passes/ir/catalog.h"
#include "passes/ir/features.h"
#include "passes/ir/metadata.h"
#include "support/target/target.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace looptune {
namespace {

using Switch = Settings::Switch;

bool isInCopy(const Loop &loop) {
  return findOptionMDForLoop(&loop, copiedKey) != nullptr;
}

bool keepsScalar(const Settings &hint) {
  return hint.width == 1 || hint.vectorize == Switch::Off;
}

/// All but the hints that act after the vectoriser do. Turning unrolling off turns interleaving off too.
bool steersVectorizer(const Settings &hint) {
  return hint != Settings{.unroll = hint.unroll, .unrollCount = hint.unrollCount, .jam = hint.jam} ||
         hint.unroll == Settings::Unroll::Off || hint.unrollCount == 1;
}

/// Whether the hint may put iterations side by side that run one by one without it.
bool widens(const Loop &loop, const Hint &written) {
  const Settings hint = settingsOf(loop);
  return loop.isInnermost() &&
         !(keepsScalar(hint) && hint.interleave <= 1 && hint.distribute != Switch::On) &&
         (steersVectorizer(hint) || steersVectorizer(readSettings(written)));
}

bool repeatsBody(const Settings &hint) {
  return hint.unrollCount > 1 || hint.jam > 1 || hint.unroll == Settings::Unroll::On ||
         hint.unroll == Settings::Unroll::Full;
}

/// x86 compares quietly for one choice between two constants. For several it may blend, which signals on a
/// NaN.
bool choosesNumberQuietly(const BasicBlock *block) {
  return any_of(*block, [](const Instruction &each) {
    return comparesBySize(each) && !signalsAnyway(cast<FCmpInst>(each)) &&
           any_of(each.users(), [](const User *user) {
             return isa<SelectInst>(user) && user->getType()->isFloatingPointTy();
           });
  });
}

/// A branch stays only while its side has a load that is not safe ahead of it. Another iteration may have
/// made that load already.
bool mayLoseBranch(const Loop &loop, const DominatorTree &dominators) {
  const auto objectOf = [](const Instruction &each) {
    const Value *address = getLoadStorePointerOperand(&each);
    return address ? getUnderlyingObject(address) : nullptr;
  };
  SmallPtrSet<const Value *, 8> alwaysTouched;
  SmallVector<const Instruction *> conditional;
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &each : *block)
      if (!runsInEachIteration(*block, loop, dominators))
        conditional.push_back(&each);
      else if (objectOf(each))
        alwaysTouched.insert(objectOf(each));
  return any_of(conditional,
                [&](const Instruction *each) {
                  return isa<LoadInst>(each) && alwaysTouched.contains(objectOf(*each));
                }) &&
         vectorsMayRaiseFlag(loop, dominators);
}

bool hasConstantTripCount(const Loop &loop) {
  OwnAnalyses own(*loop.getHeader()->getParent());
  return own.evolution.getSmallConstantTripCount(own.loops.getLoopFor(loop.getHeader())) > 0;
}

/// Vectors keep the order of a loop's statements. So a store passes an earlier iteration's access only if it
/// stands before that in the loop.
bool vectorsMayRetype(LoopAliases &aliases) {
  const SmallPtrSet<BasicBlock *, 1> end{aliases.loop().getHeader()};
  return any_of(aliases.apartByTypeAlone(), [&](AccessPair pair) {
    const BasicBlock *block = pair.first->getParent();
    if (block == pair.second->getParent() && aliases.loops.getLoopFor(block) == &aliases.loop())
      return pair.first->comesBefore(pair.second);
    return any_of(successors(block), [&](const BasicBlock *next) {
      return !end.contains(next) && pair.second->getParent() != aliases.loop().getHeader() &&
             isPotentiallyReachable(next, pair.second->getParent(), &end);
    });
  });
}

constexpr Cause movedStore{
    "moved-store", "if a call in it throws or panics, LLVM could have put off the stores before that call",
    "let the compiler inline the function that it calls"};

bool storesToRestricted(const BasicBlock *block) {
  return any_of(*block, [](const Instruction &each) {
    const auto *store = dyn_cast<StoreInst>(&each);
    const auto *parameter =
        store ? dyn_cast<Argument>(getUnderlyingObject(store->getPointerOperand())) : nullptr;
    return (store && store->hasMetadata(LLVMContext::MD_alias_scope)) ||
           (parameter && parameter->hasNoAliasAttr());
  });
}

/// Once the loop is unrolled, the SLP vectoriser packs such stores at the last of them, even past a call that
/// throws, panics or jumps away. Nothing in Fortran can then look at the memory.
bool mayMoveStorePastCall(const Loop &loop) {
  const auto mayLeave = [](const BasicBlock *block) {
    return any_of(*block, [](const Instruction &each) {
      return isa<CallBase>(each) && !isGuaranteedToTransferExecutionToSuccessor(&each);
    });
  };
  return !isFortran(*loop.getHeader()->getModule()) && any_of(loop.blocks(), mayLeave) &&
         any_of(loop.blocks(), storesToRestricted);
}

/// Why the hint would meet a fault of LLVM's, or let it trust a tag that does not hold; empty if it would
/// not.
Obstacle obstacleToHint(const Loop &loop, const Hint &written) {
  if (meetsWrapFault(loop))
    return cause::wrapFault;
  if (meetsForwardingFault(loop))
    return cause::forwardingFault;
  if (any_of(loop.blocks(), hidesErrno))
    return cause::hiddenErrno;
  const Settings hint = settingsOf(loop);
  LoopAliases aliases(loop);
  if (hint.jam > 0 && meetsJamFault(aliases))
    return cause::jamFault;
  // Only one of the new loops gets the declarations, and LLVM then trusts the scopes across the others'
  // iterations.
  if (hint.distribute == Switch::On && declaresScopes(loop))
    return cause::calleesTags;
  // A copy has tested or dropped the tags that the rest is about.
  if (isInCopy(loop))
    return {};
  if (mayLoseStoreAtAbort(loop))
    return cause::lostStore;
  if (mayMoveStorePastCall(loop))
    return movedStore;
  // With ivdep the user has promised that they hold.
  if (hint.ivdep)
    return {};
  if (!accessesWithCalleesTags(loop).empty())
    return cause::calleesTags;
  if (widens(loop, written) &&
      (hint.distribute == Switch::On ? !aliases.apartByTypeAlone().empty() : vectorsMayRetype(aliases)))
    return cause::retypedMemory;
  return {};
}

/// Lanes that only fill a register get harmless operands later, but not in an operation that may still be
/// fused.
bool leavesLanesToChance(const Loop &loop, const Settings &hint) {
  const auto fillsTooFew = [&](const Instruction &each) {
    return (isSum(each) || isProduct(each)) &&
           hint.width * each.getType()->getScalarSizeInBits() < hostTarget.widestPortableVector;
  };
  return hint.width > 1 && mayFuseIn(*loop.getHeader()->getParent()) &&
         any_of(loop.blocks(), [&](const BasicBlock *block) { return any_of(*block, fillsTooFew); });
}

/// A guarded copy is proof against most such flags.
bool hintMayRaiseFlag(const Loop &loop, const Hint &written) {
  const Settings hint = settingsOf(loop);
  Function &function = *loop.getHeader()->getParent();
  const DominatorTree dominators(function);
  const auto vectorsRaise = [&] { return !isInCopy(loop) && vectorsMayRaiseFlag(loop, dominators); };
  if (discardsResults(loop) || mayLeaveResultsUnread(loop))
    return true;
  if (!isInCopy(loop) && repeatsBody(hint) &&
      (any_of(loop.blocks(), choosesNumberQuietly) || mayLoseBranch(loop, dominators)))
    return true;
  // LLVM runs some passes only on a function in which it has vectorised, and those drop such results too.
  if (keepsScalar(hint) &&
      any_of(LoopInfo(dominators), [](const Loop *nest) { return discardsResults(*nest); }))
    return true;
  // Vectors with masks may leave out what scalar code computes ahead of its condition.
  if (loop.isInnermost() && keepsScalar(hint) && hasFeature(function, hostTarget.features.masks) &&
      vectorsRaise())
    return true;
  // Once it is unrolled away, what it computed under a condition may be invariant in the loop around it,
  // and the SLP vectoriser may pack its comparisons.
  if (!widens(loop, written))
    return (!loop.isOutermost() || hint.unroll == Settings::Unroll::Full) &&
           mayActEarly(readHint(loop.getLoopID())) && vectorsRaise() && hasConstantTripCount(loop);
  return vectorsRaise() || leavesLanesToChance(loop, hint) ||
         ((asksFor(&HintKind::masksLastVector, hint) || function.hasOptSize()) && hasRaisingOperation(loop));
}

} // namespace

Obstacle faultOfLlvmIn(const Loop &nest) {
  if (any_of(nest.getLoopsInPreorder(), [](const Loop *loop) { return meetsWrapFault(*loop); }))
    return cause::wrapFault;
  return refuseIf(meetsForwardingFault(nest), cause::forwardingFault);
}

bool mayLoseStoreAtAbort(const Loop &loop) {
  // Once a panic aborts, no Rust code runs that may look at what is borrowed mutably.
  if (isRust(*loop.getHeader()->getModule()))
    return false;
  const auto aborts = [](const BasicBlock *exit) {
    return isa<UnreachableInst>(exit->getTerminator()) &&
           none_of(*exit, [](const Instruction &each) { return each.mayThrow(); });
  };
  SmallVector<BasicBlock *> exits;
  loop.getExitBlocks(exits);
  return any_of(exits, aborts) && any_of(loop.blocks(), storesToRestricted);
}

Harm harmOfHint(Loop &loop, const Hint &written, const FoldingTerms &terms) {
  if (Obstacle obstacle = obstacleToHint(loop, written))
    return {std::move(obstacle)};
  if (foldsByShape(loop, terms))
    return {.obstacle = cause::folding, .onlyToExactness = true};
  return {.obstacle = refuseIf(hintMayRaiseFlag(loop, written), cause::newFlag), .onlyToExactness = true};
}

bool needsCopyForVectors(const Loop &loop) {
  if (!loop.isInnermost())
    return false;
  LoopAliases aliases(loop);
  return vectorsMayRaiseFlag(aliases.loop(), aliases.dominators) || vectorsMayRetype(aliases) ||
         !accessesWithCalleesTags(loop).empty();
}

bool mayActEarly(const Hint &hint) {
  const Settings settings = readSettings(outsideGuards(hint));
  return settings.unroll != Settings::Unroll::Unset || settings.unrollCount > 0 || settings.jam > 0;
}

bool isRiskyToUnrollEarly(const Loop &loop) {
  // Inlining decides which of its products are fused, and which of its tags hold.
  if (isFortran(*loop.getHeader()->getModule()))
    return true;
  LoopShapes shapes(*loop.getHeader()->getParent());
  return shapes.isShort(*shapes.loopOf(loop.getHeader())) && isRiskyToUnrollAway(loop);
}

bool isRiskyToUnrollAway(const Loop &loop) {
  LoopShapes shapes(*loop.getHeader()->getParent());
  const Loop *changed = shapes.loopOf(loop.getHeader());
  const auto mayVanish = [&](const Loop *each) {
    return each->getHeader() == loop.getHeader() || shapes.isShort(*each);
  };
  while (changed->getParentLoop() && all_of(changed->getParentLoop()->getSubLoops(), mayVanish))
    changed = changed->getParentLoop();
  LoopAliases aliases(*changed);
  return vectorsMayRaiseFlag(aliases.loop(), aliases.dominators) || vectorsMayRetype(aliases) ||
         !accessesWithCalleesTags(*changed).empty() || hasOpenChoice(*changed) ||
         meetsWrapFaultOnceUnrolled(*changed) || meetsForwardingFault(*changed) ||
         mayLoseStoreAtAbort(*changed) || mayMoveStorePastCall(*changed) ||
         any_of(changed->blocks(), hidesErrno) || mayLeaveResultsUnread(loop);
}

} // namespace looptune
