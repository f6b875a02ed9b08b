#include "passes/plugin/locked_hints.h"

#include "passes/analysis/float_order.h"
#include "passes/analysis/folding.h"
#include "passes/analysis/loop_model.h"
#include "passes/analysis/source_names.h"
#include "passes/analysis/wrap_fault.h"
#include "passes/hint/settings.h"
#include "passes/ir/attach.h"
#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/plugin/tag.h"
#include "passes/plugin/twins.h"
#include "passes/transform/guard/guards.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

void awaitLinker(Loop &loop, Notes &notes) {
  LLVMContext &context = loop.getHeader()->getContext();
  if (const std::optional<Tag> tag = tagOf(loop))
    notes.awaiting.insert(tag->place);
  addProperty(loop, MDNode::get(context, MDString::get(context, awaitsLinkerPlugin)));
}

/// Whether constants that come at link time could change some rounding. That was asked of a guarded copy's
/// own function before the copy was made.
bool foldsAfterLink(const Function &function, const Tag &tag) {
  return !tag.reassoc && !function.hasFnAttribute(copyAttribute) && foldsWhenLinked(function);
}

void noteReached(const Function &function, const Tag &tag, Notes &notes) {
  notes.reached.insert(tag.place);
  if (isTwin(function))
    notes.awaiting.insert(tag.place);
}

/// Takes the hint off, so that the loop is optimised as in a plain build.
void park(Loop &loop, Tag tag) {
  if (!tag.parked.empty())
    return;
  tag.parked = readHint(loop.getLoopID());
  attachHint(loop, tag.written);
  setTag(loop, tag);
}

bool callsSomething(const Loop &loop) {
  return any_of(loop.blocks(), [](const BasicBlock *block) {
    return any_of(*block, [](const Instruction &each) {
      return isa<CallBase>(each) && !isa<IntrinsicInst>(each) && each.mayWriteToMemory();
    });
  });
}

/// Why the loop may not keep its hint; empty if it may.
std::string objectionTo(Loop &loop, const Tag &tag, FunctionAnalysisManager &analyses, bool laterInlining) {
  const Hint hint = readHint(loop.getLoopID());
  if (!tag.reassoc && FloatOrder(loop).changedBy(hint, tag.written))
    return "it would reorder floating point";
  Function &function = *loop.getHeader()->getParent();
  // A call that was indirect at first, or one from another module, may be in the loop by now.
  if (!tag.reassoc && relaxesFloatingPoint(loop, analyses.getResult<TargetLibraryAnalysis>(function)))
    return relaxedReason;
  if (!tag.reassoc && laterInlining && mayNeed(hint, Safety::Reassoc) && callsSomething(loop))
    return "it might reorder floating point in a function that is inlined at link time";
  if (!mayNeed(hint, Safety::Ivdep) || mayNeed(tag.written, Safety::Ivdep))
    return "";
  if (!tag.ivdep)
    return "it asserts that iterations are independent, and its class is not ivdep";
  Shapes shapes;
  SourceNames names(shapes);
  const MemoryModel memory(loop, analyses.getResult<ScalarEvolutionAnalysis>(function),
                           analyses.getResult<AAManager>(function),
                           analyses.getResult<DominatorTreeAnalysis>(function), names);
  if (!memory.ivdepRefusal.empty())
    return memory.ivdepRefusal;
  return callsSomething(loop) ? "the loop calls a function whose accesses cannot be seen" : "";
}

} // namespace

bool relaxesFloatingPoint(const Loop &loop, const TargetLibraryInfo &library) {
  SetVector<const BasicBlock *> blocks(from_range, loop.blocks());
  for (std::size_t next = 0; next < blocks.size(); ++next)
    for (const Instruction &instruction : *blocks[next]) {
      if (isRelaxed(instruction) || hasVectorVariant(instruction, &library))
        return true;
      if (const auto *call = dyn_cast<CallBase>(&instruction);
          call && call->getCalledFunction() && !call->isNoInline())
        blocks.insert_range(make_pointer_range(*call->getCalledFunction()));
    }
  return false;
}

void parkWhereFolded(Module &module, FunctionAnalysisManager &analyses, bool links) {
  EarlyFolding folding(module, links);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    const LoopInfo loops{DominatorTree(function)};
    if (none_of(loops, [](const Loop *nest) { return hasLockedHint(*nest); }) ||
        !folding.dependsOn(function, &analyses.getResult<TargetLibraryAnalysis>(function)))
      continue;
    for (Loop *loop : loops.getLoopsInPreorder())
      if (const std::optional<Tag> tag = tagOf(*loop); tag && !tag->reassoc && !awaitsGuard(*loop))
        park(*loop, *tag);
  }
}

void noteEarlyUnrolling(const Loop &loop, ScalarEvolution &evolution, Notes &notes) {
  // The most iterations that -O3 unrolls completely, for a body of one instruction.
  constexpr unsigned mostUnrolled = 300;
  const std::optional<Tag> tag = tagOf(loop);
  if (!tag || tag->parked.empty())
    return;
  const Settings asked = readSettings(tag->parked);
  const unsigned trips = evolution.getSmallConstantMaxTripCount(&loop);
  if ((trips > 0 && trips <= std::max(mostUnrolled, asked.unrollCount)) ||
      (asked.unroll == Settings::Unroll::Full && evolution.getSmallConstantTripCount(&loop) > 0))
    notes.spared.emplace(tag->place, foldingReason);
}

void carryOutLockedGuards(Module &module, FunctionAnalysisManager &analyses, Link link, Notes &notes) {
  const auto functionOf = [](const Loop &loop) -> Function & { return *loop.getHeader()->getParent(); };
  const auto defers = [&](Loop &loop) {
    const std::optional<Tag> tag = tagOf(loop);
    if (link != Link::Thin || !tag ||
        !(functionOf(loop).hasAvailableExternallyLinkage() || foldsAfterLink(functionOf(loop), *tag)))
      return false;
    notes.reached.insert(tag->place);
    awaitLinker(loop, notes);
    return true;
  };
  const auto objection = [&](Loop &loop) -> std::string {
    const std::optional<Tag> tag = tagOf(loop);
    Function &function = functionOf(loop);
    if (tag && !tag->reassoc &&
        relaxesFloatingPoint(loop, analyses.getResult<TargetLibraryAnalysis>(function)))
      return relaxedReason;
    return tag && link == Link::Full && !isTwin(function) && foldsAfterLink(function, *tag)
               ? std::string("under full LTO ") + foldingReason
               : "";
  };
  const auto onOutcome = [&](Loop &loop, const std::string &refusal) {
    if (const std::optional<Tag> tag = tagOf(loop); tag && refusal.empty())
      noteReached(functionOf(loop), *tag, notes);
    else if (tag)
      notes.spared[tag->place] = refusal;
    // A hint that came with the IR has no entry in the lock to note this under.
    else if (!refusal.empty())
      errs() << functionOf(loop).getName() << ": no guard: " << refusal << "\n";
  };
  carryOutGuards(module, analyses,
                 {.defers = defers,
                  .objection = objection,
                  .onOutcome = onOutcome,
                  .links = link == Link::Thin || link == Link::Full});
}

void recheckHints(Function &function, FunctionAnalysisManager &analyses, Link link, Notes &notes) {
  const bool linksLater = link == Link::Thin || link == Link::Full;
  for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    std::optional<Tag> tag = tagOf(*loop);
    if (!tag || awaitsGuard(*loop))
      continue;
    if (!tag->parked.empty()) {
      // The tag is set first, since the hint's follow-ups copy it.
      const Hint hint = std::exchange(tag->parked, {});
      setTag(*loop, tag);
      attachHint(*loop, hint);
    }
    // Skip a loop that was checked before the link. `isvectorized` alone is no proof, as some hints set it.
    if (link == Link::Done && getBooleanLoopAttribute(loop, release::key::vectorized) &&
        !mayNeed(readHint(loop->getLoopID()), Safety::Reassoc))
      continue;
    const bool foldsLater = linksLater && foldsAfterLink(function, *tag);
    if (const std::string objection = objectionTo(*loop, *tag, analyses, linksLater); !objection.empty()) {
      notes.withheld[tag->place] = objection;
    } else if (foldsLater && link == Link::Full && !isTwin(function)) {
      notes.withheld[tag->place] = std::string("under full LTO ") + foldingReason;
    } else if (!tag->reassoc &&
               foldsByShape(*loop, {.library = &analyses.getResult<TargetLibraryAnalysis>(function),
                                    .links = link != Link::None})) {
      notes.spared[tag->place] = foldingReason;
    } else if (meetsWrapFault(*loop)) {
      notes.spared[tag->place] = wrapFaultReason;
    } else {
      noteReached(function, *tag, notes);
      if (foldsLater)
        notes.spared.emplace(tag->place, foldingReason);
      // A linker without the plugin could not check for folding, and would only warn about unroll-and-jam.
      if (link == Link::Thin && (foldsLater || readSettings(readHint(loop->getLoopID())).jam > 0)) {
        park(*loop, *tag);
        awaitLinker(*loop, notes);
      }
      continue;
    }
    setTag(*loop, std::nullopt);
    attachHint(*loop, tag->written);
  }
}

bool hasExactHint(Function &function) {
  const LoopInfo loops{DominatorTree(function)};
  return any_of(loops.getLoopsInPreorder(), [](const Loop *loop) {
    const std::optional<Tag> tag = tagOf(*loop);
    return tag && !tag->reassoc;
  });
}

std::vector<std::string> takeBackExactHints(Function &function) {
  std::vector<std::string> places;
  const LoopInfo loops{DominatorTree(function)};
  for (Loop *loop : loops.getLoopsInPreorder())
    if (const std::optional<Tag> tag = tagOf(*loop); tag && !tag->reassoc) {
      places.push_back(tag->place);
      setTag(*loop, std::nullopt);
      attachHint(*loop, tag->written);
    }
  return places;
}

bool hasLockedHint(const Loop &nest) {
  return any_of(nest.getLoopsInPreorder(),
                [](const Loop *each) { return findOptionMDForLoop(each, lockedKey); });
}

} // namespace looptune
