#include "passes/plugin/parking.h"

#include "passes/exactness/float_flags.h"
#include "passes/exactness/folding.h"
#include "passes/exactness/hint_safety.h"
#include "passes/exactness/rehearsal.h"
#include "passes/ir/attach.h"
#include "passes/ir/metadata.h"
#include "passes/transform/flags/quiet.h"
#include "passes/transform/guard/guards.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/TargetLibraryInfo.h>

using namespace llvm;

namespace looptune {
namespace {

/// Visits the loops whose hints are exact, LLVM's own and not parked.
void forEachLiveHint(Function &function, function_ref<void(Loop &, const Tag &)> visit) {
  forEachLoop(function, [&](Loop &loop) {
    if (const std::optional<Tag> tag = tagOf(loop);
        tag && !tag->reassoc && tag->parked.empty() && !awaitsGuard(loop))
      visit(loop, *tag);
  });
}

/// The places of the hints of which some copy, once inlined, is one that no hint should unroll. Nothing if
/// that cannot be told.
std::optional<std::set<std::string>> riskyPlaces(ArrayRef<const Function *> neighbours,
                                                 const PipelineOptions &pipeline) {
  const std::unique_ptr<Rehearsal> rehearsal = Rehearsal::of(neighbours, pipeline);
  if (!rehearsal)
    return std::nullopt;
  for (const Function *function : neighbours)
    forEachLiveHint(rehearsal->copyOf(*function), [](Loop &loop, const Tag &) {
      if (mayActEarly(readHint(loop.getLoopID())))
        attachHint(loop, toHint({.unroll = Settings::Unroll::Off}));
    });
  rehearsal->pipeline().simplify(rehearsal->module());
  rehearsal->pipeline().runPasses(rehearsal->module(), "function(loop-simplify)");
  std::set<std::string> places;
  for (Function &function : rehearsal->module())
    if (!function.hasOptNone())
      forEachLiveHint(function, [&](Loop &loop, const Tag &tag) {
        // A jam keeps the loops inside rolled, even if it is then declined for such results.
        if (isRiskyToUnrollEarly(loop) || discardsResults(loop))
          places.insert(tag.place);
      });
  return places;
}

} // namespace

void park(Loop &loop, Tag tag) {
  if (!tag.parked.empty())
    return;
  tag.parked = readHint(loop.getLoopID());
  attachHint(loop, tag.written);
  setTag(loop, tag);
}

void unpark(Loop &loop) {
  std::optional<Tag> tag = tagOf(loop);
  if (!tag || tag->parked.empty())
    return;
  // The tag is set first, since the hint's follow-ups copy it.
  const Hint hint = std::exchange(tag->parked, {});
  setTag(loop, tag);
  attachHint(loop, hint);
}

void parkRiskyHints(Module &module, FunctionAnalysisManager &analyses, const PipelineOptions &pipeline,
                    bool links) {
  EarlyFolding folding(module, false);
  std::vector<Function *> early;
  SetVector<const Function *> neighbours;
  for (Function &function : module) {
    bool isHinted = false;
    bool actsEarly = false;
    forEachLiveHint(function, [&](Loop &loop, const Tag &tag) {
      isHinted = true;
      actsEarly |= mayActEarly(readHint(loop.getLoopID())) || mayActEarly(tag.written);
    });
    if (isHinted &&
        (links || folding.dependsOn(function, &analyses.getResult<TargetLibraryAnalysis>(function)))) {
      forEachLiveHint(function, park);
    } else if (actsEarly) {
      early.push_back(&function);
      neighbours.insert_range(neighboursOf(function));
    }
  }
  if (early.empty())
    return;
  const auto risky = riskyPlaces(neighbours.getArrayRef(), pipeline);
  for (Function *function : early)
    forEachLiveHint(*function, [&](Loop &loop, const Tag &tag) {
      if (!risky || risky->contains(tag.place))
        park(loop, tag);
    });
}

void quietenIfUnrolledEarly(const Loop &loop, ScalarEvolution &evolution) {
  const std::optional<Tag> tag = tagOf(loop);
  if (!tag || tag->reassoc || !tag->parked.empty() || !mayActEarly(readHint(loop.getLoopID())) ||
      evolution.getSmallConstantMaxTripCount(&loop) == 0)
    return;
  // The inliner comes to the callers later, and does not pass the attribute on.
  SetVector<Function *> holders;
  holders.insert(loop.getHeader()->getParent());
  for (std::size_t next = 0; next < holders.size(); ++next) {
    holders[next]->addFnAttr(quietAttribute);
    for (User *user : holders[next]->users())
      if (auto *call = dyn_cast<CallBase>(user); call && !call->isNoInline())
        holders.insert(call->getFunction());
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
    notes.spared.emplace(tag->place, cause::earlyUnrolling.reason);
}

} // namespace looptune
