#include "passes/transform/schedule/schedule.h"

#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/transform/region/canonical.h"
#include "passes/transform/schedule/polly.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Verifier.h>

using namespace llvm;

namespace looptune {
namespace {

const StepKind &rowOf(const Step &step) {
  return *std::ranges::find(stepKinds, step.kind, &StepKind::kind);
}

/// A guard that was not carried out keeps its nest hints to itself.
Settings ownSettingsOf(const Loop &loop) {
  Hint hint = readHint(loop.getLoopID());
  std::erase_if(hint, [](const HintNode &each) { return !isNestKey(each.key()); });
  return readSettings(hint);
}

void removeHint(Loop &loop, Step::Kind kind) {
  removeProperties(loop, [&](std::string_view key) { return key == kindOf(kind).key; });
}

/// A step counts as carried out if one of the fullest versions of its loop takes it.
class Outcomes {
public:
  void note(const Step &step, const Obstacle &obstacle) {
    const std::optional<LoopKey> key = keyOf(*step.loop);
    // A nest that an interchange has made of a sibling loop gets a step that nobody asked for.
    if (key == noKey)
      return;
    const std::pair rank(fullnessOf(*step.loop), !obstacle);
    const auto [known, isNew] = outcomes_.try_emplace({&rowOf(step), step.size, key}, rank, obstacle);
    if (!isNew && rank > known->second.first)
      known->second = {rank, obstacle};
  }

  [[nodiscard]] Obstacle firstObstacle() const {
    for (const auto &[rank, obstacle] : make_second_range(outcomes_))
      if (obstacle)
        return obstacle;
    return {};
  }

private:
  std::map<std::tuple<const StepKind *, unsigned, std::optional<LoopKey>>,
           std::pair<std::pair<std::size_t, bool>, Obstacle>>
      outcomes_;
};

/// Carries out the steps that reorder, or else the others.
Obstacle carryOut(Function &function, FunctionAnalysisManager &analyses, const ScheduleOptions &options,
                  bool reordering) {
  // Each leaves up to four nests in place of one.
  constexpr int mostBands = 8;
  Outcomes outcomes;
  for (int bands = 0;;) {
    const Schedule schedule = scheduleOf(analyses.getResult<LoopAnalysis>(function));
    if (schedule.empty() || reorders(schedule.front()) != reordering)
      return outcomes.firstObstacle();
    const Step &first = schedule.front();
    OrRefusal<Plan> planned = prepareAndPlan(schedule, analyses);
    if (!planned) {
      outcomes.note(first, planned.refusal());
      removeProperties(*first.loop, isNestKey);
      continue;
    }
    for (const Step &step : schedule)
      if (&step == &first || planned->takesAlong(step)) {
        outcomes.note(step, {});
        removeHint(*step.loop, step.kind);
      }
    const bool rearranges = planned->role == Plan::Role::Rearranges;
    if (rearranges && ++bands > mostBands)
      return cause::tooManyReorderings;
    if (options.onPlan)
      options.onPlan(*planned);
    planned->emit(analyses);
    if (verifyFunction(function))
      return cause::invalidCode;
    if (rearranges)
      simplify(function, analyses);
    canonicalise(function, analyses);
  }
}

Obstacle askPolly(Function &function, FunctionAnalysisManager &analyses, bool mayFork) {
  prepareNests(function, analyses);
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
  if (!scheduleOf(loops).empty())
    return cause::pollyAlone;
  for (Loop *loop : loops.getLoopsInPreorder())
    if (settingsOf(*loop).polly)
      removeHint(*loop, &Settings::polly);
  for (const Loop *nest : loops)
    if (Obstacle obstacle = nest->isInnermost() ? Obstacle() : obstacleToPolly(*nest, analyses))
      return obstacle;
  if (all_of(loops, std::mem_fn(&Loop::isInnermost)) || !reschedule(function, analyses, mayFork))
    return cause::noOtherSchedule;
  return refuseIf(verifyFunction(function), cause::invalidCode);
}

bool anyHint(Function &function, function_ref<bool(const Settings &)> isWanted) {
  bool found = false;
  forEachLoop(function, [&](Loop &loop) { found |= isWanted(ownSettingsOf(loop)); });
  return found;
}

} // namespace

bool reorders(const Step &step) {
  return rowOf(step).phase != StepKind::Phase::SideBySide;
}

std::size_t fullnessOf(const Loop &loop) {
  return loop.getLoopsInPreorder().size();
}

Schedule scheduleOf(const LoopInfo &loops, function_ref<Settings(const Loop &)> hintOf) {
  std::multimap<std::pair<std::size_t, int>, Step> ordered;
  for (int place = 0; Loop *loop : loops.getLoopsInPreorder()) {
    const Settings hint = hintOf ? hintOf(*loop) : ownSettingsOf(*loop);
    ++place;
    for (const auto &[index, row] : enumerate(stepKinds)) {
      const HintKind &kind = kindOf(row.kind);
      // A step with no count of its own, such as a split, serves the groups of its loop.
      const Step step{row.kind, loop,
                      kind.isCount() ? kind.valueIn(hint) : std::max(hint.outerWidth, hint.outerJam)};
      if (kind.valueIn(hint) > 0)
        ordered.emplace(std::pair(reorders(step) ? index : stepKinds.size(),
                                  row.phase == StepKind::Phase::InnerFirst ? -place : place),
                        step);
    }
  }
  Schedule schedule;
  append_range(schedule, make_second_range(ordered));
  return schedule;
}

OrRefusal<Plan> plan(const Model &model, ArrayRef<Step> schedule) {
  return rowOf(schedule.front()).plan(model, schedule);
}

OrRefusal<Plan> prepareAndPlan(ArrayRef<Step> schedule, FunctionAnalysisManager &analyses) {
  for (;;) {
    OrRefusal<Plan> planned =
        plan(Model(*schedule.front().loop->getHeader()->getParent(), analyses), schedule);
    if (!planned || planned->role != Plan::Role::Prepares)
      return planned;
    planned->emit(analyses);
  }
}

Obstacle reorderLoops(Function &function, FunctionAnalysisManager &analyses, const ScheduleOptions &options) {
  prepareNests(function, analyses);
  Obstacle obstacle = carryOut(function, analyses, options, true);
  if (!obstacle)
    forwardStores(function, analyses);
  return obstacle;
}

Obstacle carryOutNestHints(Function &function, FunctionAnalysisManager &analyses,
                           const ScheduleOptions &options) {
  const bool forPolly = anyHint(function, [](const Settings &hint) { return hint.polly; });
  Obstacle obstacle =
      forPolly ? askPolly(function, analyses, options.mayFork) : reorderLoops(function, analyses, options);
  if (!obstacle && !forPolly)
    obstacle = carryOut(function, analyses, options, false);
  if (obstacle)
    return obstacle;
  simplify(function, analyses);
  canonicalise(function, analyses);
  return {};
}

bool hasNestHints(Function &function) {
  return anyHint(function, hasNestKinds);
}

} // namespace looptune
