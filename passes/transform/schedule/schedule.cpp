#include "passes/transform/schedule/schedule.h"

#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/transform/emit/transpose.h"
#include "passes/transform/region/canonical.h"
#include "passes/transform/schedule/polly.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Verifier.h>

using namespace llvm;

namespace looptune {
namespace {

template <auto planner>
OrRefusal<Plan> asPlan(const Model &model, ArrayRef<Step> schedule) {
  auto planned = planner(model, schedule);
  if (!planned)
    return planned.refusal();
  if constexpr (std::convertible_to<decltype(*planned), Plan>)
    return std::move(*planned);
  else
    return std::visit([](auto &each) { return Plan(std::move(each)); }, *planned);
}

struct StepKind {
  /// The part of a loop's hint that asks for it.
  Settings (*partOf)(const Settings &hint);
  unsigned (*sizeIn)(const Settings &hint);
  OrRefusal<Plan> (*plan)(const Model &model, ArrayRef<Step> schedule);
};

/// By Step::Kind.
constexpr std::array stepKinds{
    StepKind{[](const Settings &hint) { return Settings{.interchange = hint.interchange}; },
             [](const Settings &) { return 0U; }, asPlan<planBand>},
    StepKind{[](const Settings &hint) { return Settings{.tile = hint.tile}; },
             [](const Settings &hint) { return hint.tile; }, asPlan<planBand>},
    StepKind{[](const Settings &hint) { return Settings{.split = hint.split}; },
             [](const Settings &hint) { return std::max(hint.outerWidth, hint.outerJam); },
             asPlan<planSplit>},
    StepKind{[](const Settings &hint) { return Settings{.outerJam = hint.outerJam}; },
             [](const Settings &hint) { return hint.outerJam; }, asPlan<planGroups>},
    StepKind{[](const Settings &hint) { return Settings{.outerWidth = hint.outerWidth}; },
             [](const Settings &hint) { return hint.outerWidth; }, asPlan<planGroups>},
    StepKind{[](const Settings &hint) { return Settings{.searchWidth = hint.searchWidth}; },
             [](const Settings &hint) { return hint.searchWidth; }, asPlan<planEarlyExit>}};

const StepKind &kindOf(const Step &step) {
  return stepKinds.at(static_cast<std::size_t>(step.kind));
}

Settings settingsOf(const Loop &loop) {
  return readSettings(readHint(loop.getLoopID()));
}

void removeHint(Loop &loop, const Settings &unwanted) {
  const Hint hint = insideGuards(toHint(unwanted));
  removeProperties(loop,
                   [&](std::string_view key) { return std::ranges::count(hint, key, &HintNode::key) > 0; });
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
    const auto [known, isNew] = outcomes_.try_emplace({step.kind, step.size, key}, rank, obstacle);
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
  std::map<std::tuple<Step::Kind, unsigned, std::optional<LoopKey>>,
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
      if (&step == &first || takesAlong(*planned, step)) {
        outcomes.note(step, {});
        removeHint(*step.loop, kindOf(step).partOf(settingsOf(*step.loop)));
      }
    const bool isBand = std::holds_alternative<BandPlan>(*planned);
    if (isBand && ++bands > mostBands)
      return cause::tooManyReorderings;
    if (options.onPlan)
      options.onPlan(*planned);
    emit(*planned, analyses);
    if (verifyFunction(function))
      return cause::invalidCode;
    // That puts a sum which now stays in one element into a register.
    if (isBand)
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
      removeHint(*loop, {.polly = true});
  for (const Loop *nest : loops)
    if (Obstacle obstacle = nest->isInnermost() ? Obstacle() : obstacleToPolly(*nest, analyses))
      return obstacle;
  if (all_of(loops, std::mem_fn(&Loop::isInnermost)) || !reschedule(function, analyses, mayFork))
    return cause::noOtherSchedule;
  return refuseIf(verifyFunction(function), cause::invalidCode);
}

bool anyHint(Function &function, function_ref<bool(const Settings &)> isWanted) {
  bool found = false;
  forEachLoop(function, [&](Loop &loop) { found |= isWanted(settingsOf(loop)); });
  return found;
}

} // namespace

bool reorders(const Step &step) {
  return step.kind < Step::Kind::Jam;
}

std::size_t fullnessOf(const Loop &loop) {
  return loop.getLoopsInPreorder().size();
}

Schedule scheduleOf(const LoopInfo &loops, function_ref<Settings(const Loop &)> hintOf) {
  std::multimap<std::pair<Step::Kind, int>, Step> ordered;
  for (int place = 0; Loop *loop : loops.getLoopsInPreorder()) {
    const Settings hint = hintOf ? hintOf(*loop) : settingsOf(*loop);
    ++place;
    for (const auto &[index, kind] : enumerate(stepKinds))
      if (const Step step{static_cast<Step::Kind>(index), loop, kind.sizeIn(hint)};
          kind.partOf(hint) != Settings{})
        ordered.emplace(reorders(step) ? std::pair(step.kind, -place) : std::pair(Step::Kind::Jam, place),
                        step);
  }
  Schedule schedule;
  append_range(schedule, make_second_range(ordered));
  return schedule;
}

OrRefusal<Plan> plan(const Model &model, ArrayRef<Step> schedule) {
  return kindOf(schedule.front()).plan(model, schedule);
}

bool takesAlong(const Plan &plan, const Step &step) {
  const auto *groups = std::get_if<GroupsPlan>(&plan);
  return groups &&
         any_of(groups->loops, [&](const GroupedLoop &each) { return each.model->loop == step.loop; });
}

std::vector<std::string> describe(const Plan &plan, SourceNames &names) {
  return std::visit([&](const auto &each) { return each.describe(names); }, plan);
}

void emit(const Plan &plan, FunctionAnalysisManager &analyses) {
  std::visit([&](const auto &each) { emit(each, analyses); }, plan);
}

OrRefusal<Plan> prepareAndPlan(ArrayRef<Step> schedule, FunctionAnalysisManager &analyses) {
  for (;;) {
    OrRefusal<Plan> planned =
        plan(Model(*schedule.front().loop->getHeader()->getParent(), analyses), schedule);
    if (!planned || !std::holds_alternative<AccumulatorsPlan>(*planned))
      return planned;
    emit(*planned, analyses);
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
  transposeColumns(function, analyses);
  return {};
}

bool hasNestHints(Function &function) {
  return anyHint(function, hasNestKinds);
}

} // namespace looptune
