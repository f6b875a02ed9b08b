#include "passes/transform/schedule/estimates.h"

#include "passes/ir/attach.h"
#include "passes/source/source_names.h"
#include "passes/transform/schedule/polly.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {
namespace {

using Kind = Step::Kind;

/// The trip count of a loop of which nothing is known.
constexpr double longLoop = 256;

/// A split takes its size from the step that follows it, which so stays on its loop.
Settings reorderingPartOf(const Settings &hint) {
  Settings part;
  for (const StepKind &step : stepKinds)
    if (step.phase != StepKind::Phase::SideBySide || hint.split)
      kindOf(step.kind).copy(hint, part);
  return part;
}

bool isKeyed(const Loop *loop) {
  return keyOf(*loop).value_or(noKey) != noKey;
}

/// Of the versions of each loop, those that do the work.
std::vector<Loop *> fullestVersions(const LoopInfo &loops, bool onlyOutermost) {
  std::map<LoopKey, Loop *> fullest;
  for (Loop *loop : loops.getLoopsInPreorder())
    if (isKeyed(loop))
      if (Loop *&known = fullest[keyOf(*loop).value_or(noKey)];
          !known || fullnessOf(*loop) > fullnessOf(*known))
        known = loop;
  SetVector<Loop *> found;
  for (Loop *loop : make_second_range(fullest))
    found.insert(onlyOutermost ? loop->getOutermostLoop() : loop);
  return {found.begin(), found.end()};
}

bool lanesBeatLlvm(Loop &innermost, const Model &model, bool packs) {
  constexpr unsigned width = 16;
  constexpr double worthTiming = 0.9;
  const auto tripsOf = [](const Loop &) { return longLoop; };
  const std::array steps{Step{&Settings::outerWidth, &innermost, width}, Step{&Settings::packs, &innermost}};
  auto planned = planGroups(model, ArrayRef(steps).take_front(packs ? 2 : 1));
  return planned && planned->loops[0].isBeyondLlvm() &&
         costOf(model, innermost, {planned->loops}, tripsOf) <
             worthTiming * costOf(model, innermost, {}, tripsOf);
}

} // namespace

NestOffer examineNest(Loop &loop, FunctionAnalysisManager &analyses) {
  constexpr unsigned usualSize = 4;
  constexpr unsigned smallTile = 32;
  NestOffer offer;
  const auto examine = [&](Kind kind, unsigned size) {
    offer.steps[&kindOf(kind)] = prepareAndPlan({Step{kind, &loop, size}}, analyses).obstacle();
  };
  if (couldSkipAhead(loop, analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent())))
    examine(&Settings::searchWidth, usualSize);
  examine(&Settings::interior, 0);
  examine(&Settings::prefetch, usualSize);
  if (loop.isInnermost()) {
    examine(&Settings::chosenLoads, 0);
    examine(&Settings::reordersBody, 0);
    const Model model(*loop.getHeader()->getParent(), analyses);
    if (lanesBeatLlvm(loop, model, true))
      offer.steps[&kindOf(&Settings::packs)] = {};
    if (offer.allows(&Settings::packs) || lanesBeatLlvm(loop, model, false))
      offer.steps[&kindOf(&Settings::outerWidth)] = {};
    return offer;
  }
  for (const Kind kind : std::initializer_list<Kind>{&Settings::outerWidth, &Settings::outerJam,
                                                     &Settings::split, &Settings::skew, &Settings::timeTile})
    examine(kind, usualSize);
  offer.mayBeRescheduled = !obstacleToPolly(loop, analyses);
  examine(&Settings::interchange, 0);
  examine(&Settings::tile, smallTile);
  return offer;
}

/// A clone of the copy whose loops are in another order.
struct Estimator::Reordered {
  Function *function = nullptr;
  Obstacle obstacle;
  std::unique_ptr<Model> model;
  Shapes shapes;
  SourceNames names{shapes};
  std::vector<std::string> lines;
};

Estimator::Estimator(Function &copy, FunctionAnalysisManager &analyses, std::map<LoopKey, double> trips,
                     SourceNames *names)
    : copy_(copy), analyses_(analyses), trips_(std::move(trips)), names_(names) {}

Estimator::~Estimator() {
  for (const std::unique_ptr<Reordered> &version : make_second_range(versions_)) {
    analyses_.clear(*version->function, version->function->getName());
    version->function->eraseFromParent();
  }
}

Estimator::Reordered &Estimator::reorderedBy(const Hints &hints) {
  Hints reordering;
  for (const auto &[key, hint] : hints)
    if (reorderingPartOf(hint) != Settings{})
      reordering[key] = reorderingPartOf(hint);
  std::unique_ptr<Reordered> &known = versions_[reordering];
  if (known)
    return *known;
  Reordered &version = *(known = std::make_unique<Reordered>());
  ValueToValueMapTy copies;
  version.function = CloneFunction(&copy_, copies);
  forEachKeyedLoop(*version.function, [&](Loop &loop, LoopKey key) {
    if (reordering.contains(key))
      attachHint(loop, insideGuards(toHint(reordering[key])));
  });
  const auto addWords = [&](const Plan &plan) {
    SourceNames names(version.shapes);
    for (const auto &[ours, theirs] : zip(version.function->args(), copy_.args()))
      names.adopt(ours, theirs, *names_);
    append_range(version.lines, plan.describe(names));
  };
  version.obstacle =
      reorderLoops(*version.function, analyses_, {.onPlan = names_ ? std::function(addWords) : nullptr});
  for (const auto &[ours, theirs] : zip(version.function->args(), copy_.args()))
    if (names_)
      version.names.adopt(ours, theirs, *names_);
  version.model = std::make_unique<Model>(*version.function, analyses_);
  return version;
}

double Estimator::costOf(const Reordered &version, const Changes &changes) const {
  const Model &model = *version.model;
  const auto tripsOf = [&](const Loop &loop) -> double {
    // A loop over strips only cuts up those inside it. Any other that looptune has made is taken not to run.
    if (!isKeyed(&loop))
      return any_of(loop.getLoopsInPreorder(), isKeyed) ? 1 : 0;
    const auto known = trips_.find(keyOf(loop).value_or(noKey));
    const unsigned constant = model.get<ScalarEvolutionAnalysis>().getSmallConstantTripCount(&loop);
    return constant > 0 ? constant : known == trips_.end() ? longLoop : std::max(known->second, 1.0);
  };
  double cost = 0;
  for (Loop *nest : fullestVersions(model.get<LoopAnalysis>(), true))
    cost += looptune::costOf(model, *nest, changes, tripsOf);
  return cost;
}

OrRefusal<Estimate> Estimator::estimate(const Hints &hints) {
  Reordered &version = reorderedBy(hints);
  if (version.obstacle)
    return *version.obstacle;
  const LoopInfo &loops = version.model->get<LoopAnalysis>();
  const std::vector<Loop *> fullest = fullestVersions(loops, false);
  for (const LoopKey key : make_first_range(hints))
    if (none_of(fullest, [&](const Loop *loop) { return keyOf(*loop) == key; }))
      return cause::loopIsGone;
  Schedule schedule = scheduleOf(loops, [&](const Loop &loop) {
    const auto hint = is_contained(fullest, &loop) ? hints.find(keyOf(loop).value_or(noKey)) : hints.end();
    return hint == hints.end() ? Settings() : hint->second;
  });
  std::erase_if(schedule, reorders);
  Estimate estimate{.lines = version.lines};
  Changes changes;
  while (!schedule.empty()) {
    OrRefusal<Plan> planned = plan(*version.model, schedule);
    if (!planned)
      return planned.refusal();
    if (names_)
      append_range(estimate.lines, planned->describe(version.names));
    append_range(changes.grouped, planned->changes.grouped);
    append_range(changes.skipping, planned->changes.skipping);
    changes.overlapped.insert_range(planned->changes.overlapped);
    schedule.erase(schedule.begin());
    std::erase_if(schedule, [&](const Step &step) { return planned->takesAlong(step); });
  }
  if (plainCost_ == 0)
    plainCost_ = std::max(costOf(reorderedBy({}), {}), 1.0);
  estimate.cost = costOf(version, changes) / plainCost_;
  return estimate;
}

} // namespace looptune
