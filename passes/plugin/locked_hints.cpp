#include "passes/plugin/locked_hints.h"

#include "passes/exactness/folding.h"
#include "passes/exactness/hint_safety.h"
#include "passes/hint/settings.h"
#include "passes/ir/attach.h"
#include "passes/ir/identity.h"
#include "passes/ir/metadata.h"
#include "passes/model/float_order.h"
#include "passes/plugin/parking.h"
#include "passes/plugin/twins.h"
#include "passes/source/source_names.h"
#include "passes/summary/loop_model.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/guard/guards.h"
#include "passes/transform/guard/rounding.h"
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

/// Whether the hint must wait for the linker. Any result of a loop may be folded into a product in another
/// file. A guarded copy's function has waited already.
bool needsLinker(const Function &function, const Tag &tag) {
  return !tag.reassoc && !function.hasFnAttribute(copyAttribute);
}

void noteReached(const Function &function, const Tag &tag, Notes &notes) {
  notes.reached.insert(tag.place);
  if (isTwin(function))
    notes.awaiting.insert(tag.place);
}

void takeBack(Loop &loop, const Tag &tag) {
  setTag(loop, std::nullopt);
  attachHint(loop, tag.written);
}

void makePlain(Loop &loop) {
  if (const std::optional<Tag> tag = tagOf(loop); tag && !awaitsGuard(loop))
    takeBack(loop, *tag);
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
    return cause::reorders.reason;
  Function &function = *loop.getHeader()->getParent();
  // A call that was indirect at first, or one from another module, may be in the loop by now.
  if (!tag.reassoc && relaxesFloatingPoint(loop, analyses.getResult<TargetLibraryAnalysis>(function)))
    return cause::relaxedFlags.reason;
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

/// Why this copy of the loop may not have its hint, though others may; empty if it may.
std::string harmTo(Loop &loop, const Tag &tag, FunctionAnalysisManager &analyses, Link link) {
  const TargetLibraryInfo &library =
      analyses.getResult<TargetLibraryAnalysis>(*loop.getHeader()->getParent());
  const Harm harm = harmOfHint(loop, tag.written, {.library = &library, .links = link != Link::None});
  if (tag.reassoc || harm.obstacle)
    return tag.reassoc && harm.onlyToExactness ? "" : textOf(harm.obstacle);
  // Under full LTO the vectorisers run again, on what the last unroller has left.
  if (link == Link::Full && hasOpenChoice(*loop.getOutermostLoop()))
    return cause::openChoice.reason;
  return link == Link::Full && mayActEarly(readHint(loop.getLoopID())) && isRiskyToUnrollEarly(loop)
             ? cause::earlyUnrolling.reason
             : "";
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

void carryOutLockedGuards(Module &module, FunctionAnalysisManager &analyses, const PipelineOptions &pipeline,
                          Link link, bool switches, Notes &notes) {
  const auto functionOf = [](const Loop &loop) -> Function & { return *loop.getHeader()->getParent(); };
  const auto defers = [&](Loop &loop) {
    const std::optional<Tag> tag = tagOf(loop);
    if (link != Link::Thin || !tag ||
        !(functionOf(loop).hasAvailableExternallyLinkage() || needsLinker(functionOf(loop), *tag)))
      return false;
    notes.reached.insert(tag->place);
    awaitLinker(loop, notes);
    return true;
  };
  const auto objection = [&](Loop &loop) -> Obstacle {
    const std::optional<Tag> tag = tagOf(loop);
    Function &function = functionOf(loop);
    if (tag && !tag->reassoc &&
        relaxesFloatingPoint(loop, analyses.getResult<TargetLibraryAnalysis>(function)))
      return cause::relaxedFlags;
    // Such a copy is not pinned, and taking its hint back later would not mend that.
    if (reordersSum(loop) &&
        none_of(loop.getLoopsInPreorder(),
                [](const Loop *each) {
                  const std::optional<Tag> own = tagOf(*each);
                  return own && own->reassoc;
                }) &&
        tag)
      return cause::reorders;
    return refuseIf(tag && link == Link::Full && !isTwin(function) && needsLinker(function, *tag),
                    cause::foldingAtLink);
  };
  const auto onOutcome = [&](Loop &loop, const Obstacle &refusal) {
    if (const std::optional<Tag> tag = tagOf(loop); tag && !refusal)
      noteReached(functionOf(loop), *tag, notes);
    else if (tag)
      notes.spared[tag->place] = textOf(refusal);
    // A hint that came with the IR has no entry in the lock to note this under.
    else if (refusal)
      errs() << functionOf(loop).getName() << ": no guard: " << refusal->text() << "\n";
  };
  carryOutGuards(module, analyses,
                 {.defers = defers,
                  .objection = objection,
                  .onOutcome = onOutcome,
                  .makePlain = makePlain,
                  .pipeline = pipeline,
                  .mayFork = true,
                  .links = link == Link::Thin || link == Link::Full,
                  .switches = switches && link == Link::None});
  const auto isExact = [](const Loop &loop) {
    const std::optional<Tag> tag = tagOf(loop);
    return tag && !tag->reassoc;
  };
  if (link == Link::None)
    forEachChangedChoice(module, pipeline, isExact, makePlain, unpark, [&](Loop &loop) {
      const Tag tag = tagOf(loop).value_or(Tag());
      notes.spared[tag.place] = cause::openChoice.reason;
      takeBack(loop, tag);
    });
}

void recheckHints(Function &function, FunctionAnalysisManager &analyses, Link link, Notes &notes) {
  const bool linksLater = link == Link::Thin || link == Link::Full;
  for (Loop *loop : analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder()) {
    if (awaitsGuard(*loop))
      continue;
    unpark(*loop);
    const std::optional<Tag> tag = tagOf(*loop);
    // Skip a loop that was checked before the link. `isvectorized` alone is no proof, as some hints set it.
    if (!tag || (link == Link::Done && getBooleanLoopAttribute(loop, release::key::vectorized) &&
                 !mayNeed(readHint(loop->getLoopID()), Safety::Reassoc)))
      continue;
    const bool waits = linksLater && needsLinker(function, *tag);
    if (const std::string objection = objectionTo(*loop, *tag, analyses, linksLater); !objection.empty()) {
      notes.withheld[tag->place] = objection;
    } else if (waits && link == Link::Full && !isTwin(function)) {
      notes.withheld[tag->place] = cause::foldingAtLink.reason;
    } else if (const std::string harm = harmTo(*loop, *tag, analyses, link); !harm.empty()) {
      notes.spared[tag->place] = harm;
    } else {
      noteReached(function, *tag, notes);
      if (!tag->reassoc && link != Link::Thin)
        function.addFnAttr(quietAttribute);
      if (waits)
        notes.spared.emplace(tag->place, cause::foldingAtLink.reason);
      // A linker without the plugin could not check for folding, and would only warn about unroll-and-jam.
      if (link == Link::Thin && (waits || settingsOf(*loop).jam > 0)) {
        park(*loop, *tag);
        awaitLinker(*loop, notes);
      }
      continue;
    }
    takeBack(*loop, *tag);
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
      takeBack(*loop, *tag);
    }
  return places;
}

bool hasLockedHint(const Loop &nest) {
  return any_of(nest.getLoopsInPreorder(),
                [](const Loop *each) { return findOptionMDForLoop(each, lockedKey); });
}

} // namespace looptune
