#include "passes/transform/plan/groups.h"

#include "passes/ir/features.h"
#include "passes/model/dependences.h"
#include "passes/source/source_names.h"
#include "passes/transform/plan/cost.h"
#include "passes/transform/plan/stages.h"
#include "passes/transform/plan/stores.h"
#include "support/target/target.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

/// A narrower stage leaves fewer iterations to the original, which may be many times slower.
std::vector<GroupedLoop::Stage> stagesOf(const Step &step) {
  constexpr unsigned narrowest = 4;
  std::vector<GroupedLoop::Stage> stages{{step.size}};
  if (step.is(&Settings::outerWidth) && step.size > narrowest)
    stages.push_back({std::max(step.size / narrowest, narrowest)});
  if (step.is(&Settings::outerWidth) && stages.back().size > 2 * narrowest)
    stages.push_back({narrowest});
  return stages;
}

class GroupPlanner {
public:
  GroupPlanner(const Model &function, GroupedLoop &plan, NestModel &model)
      : function_(function), plan_(plan), model_(model), loop_(*model_.loop),
        tests_(loop_, function.get<ScalarEvolutionAnalysis>()) {}

  Obstacle run() {
    plan_.trips = tests_.tripsOf(loop_, valid_);
    if (!plan_.trips.exists() ||
        !all_of(model_.inductions, [&](const Carried &each) { return tests_.ranges().isKnown(each.step); }))
      return cause::unknownCount;
    const bool hasStages = loop_.isInnermost() && !plan_.isJam;
    if (Obstacle obstacle = hasStages ? cutIntoStages(function_, model_, tests_, plan_.stages.front().size,
                                                      plan_.packs, valid_)
                                      : Obstacle())
      return obstacle;
    if (Obstacle obstacle = separateIterations())
      return obstacle;
    VectorBody &body = plan_.body;
    const auto isOrdered = [&](Instruction *call) { return model_.ordered.steps.contains(call); };
    body.ordersErrno = model_.errnoNeedsOrder && !all_of(model_.calls, isOrdered);
    if (body.ordersErrno && (plan_.isJam || any_of(model_.calls, isOrdered)))
      return cause::errnoOrder;
    body.loop = &loop_;
    body.declaresScopes = model_.declaresScopes;
    body.lanes = findLanes(loop_, function_.get<LoopAnalysis>(), function_.get<DominatorTreeAnalysis>(),
                           hasStages ? model_.ordered.steps.getArrayRef() : ArrayRef(plan_.handedOn));
    if (hasStages)
      body.turns = turnsOf(model_, body.lanes, function_.get<DominatorTreeAnalysis>());
    if (plan_.packs && body.turns.blocks.empty())
      return cause::packAlone;
    Obstacle obstacle = plan_.isJam ? refuseIf(body.lanes.diverge(), cause::diverges) : addRecipes();
    if (!obstacle && !plan_.isJam)
      maskRemainder();
    for (GroupedLoop::Stage &stage : plan_.stages)
      stage.isSafe &= valid_;
    return obstacle;
  }

private:
  Obstacle separateIterations() {
    for (const auto &[store, other] : model_.conflicts) {
      if (is_contained(model_.leadForward, std::pair(store, other)))
        continue;
      const Access &ours = model_.accesses.at(store);
      const Access &theirs = model_.accesses.at(other);
      if (meetsInOrder(ours, theirs)) {
        plan_.handedOn.push_back(other);
        continue;
      }
      for (GroupedLoop::Stage &stage : plan_.stages)
        stage.isSafe &= tests_.notAcross(ours, theirs, loop_, stage.size);
      if (plan_.stages.front().isSafe.isFalse())
        return Refusal(cause::dependence, *store, *other);
    }
    return {};
  }

  Obstacle addRecipes() {
    VectorBody &body = plan_.body;
    for (const auto &[instruction, whole] : model_.accesses) {
      // Where all lanes have one row, its offsets give the stride. Vector code uses none where they have not.
      const Access access = whole.row ? Access{instruction, whole.row->offset, whole.row->linear} : whole;
      if (!model_.ordered.steps.contains(instruction) &&
          !body.lanes.irregular.contains(addressOf(*instruction)))
        body.recipes[instruction].stride = requireStride(access);
      if (isa<StoreInst>(instruction) && requireAlone(whole))
        body.recipes[instruction].time = LaneRecipe::Time::AfterItsLoop;
    }
    for (const Instruction *step : model_.ordered.steps)
      body.recipes[step].time = LaneRecipe::Time::InOrder;
    const Obstacle obstacle = body.chooseForms();
    if (!obstacle)
      valid_ &= combineStores(function_, model_, tests_, body);
    for (const Loop *inner : loop_.getLoopsInPreorder())
      if (!obstacle && inner != &loop_ && inner->getNumBlocks() == 1 &&
          !body.lanes.varies(inner->getHeader()->getTerminator()))
        addRowBlocks(*inner);
    return obstacle;
  }

  /// Puts one masked stage in place of the narrower ones, if a mask makes nothing much slower.
  void maskRemainder() {
    using enum LaneRecipe::Form;
    const bool isOrdered = !model_.ordered.phis.empty() || !model_.ordered.steps.empty();
    if (!hasFeature(*loop_.getHeader()->getParent(), hostTarget.features.masks) || !model_.scans.empty() ||
        !model_.delayed.empty() || (isOrdered && !plan_.body.turns.start) ||
        any_of(model_.reductions, [](const Carried &each) { return each.multiplier != 1; }))
      return;
    VectorBody body = plan_.body;
    body.lanes = findLanes(loop_, function_.get<LoopAnalysis>(), function_.get<DominatorTreeAnalysis>(),
                           model_.ordered.steps.getArrayRef(), true);
    if (body.chooseForms() || any_of(make_second_range(body.recipes), [](const LaneRecipe &each) {
          return is_contained({Replicate, Gather}, each.form);
        }))
      return;
    // What holds for a whole group holds for a part of one.
    const GroupedLoop::Stage &whole = plan_.stages.front();
    const unsigned size = std::min(whole.size, std::max(whole.size / 2, naturalWidthOf(loop_, function_)));
    plan_.stages = {whole, {size, whole.isSafe, std::make_shared<const VectorBody>(std::move(body))}};
  }

  /// The bytes between the addresses of neighbouring lanes, if that is the same throughout.
  Term requireStride(const Access &access) {
    if (access.linear)
      return requireLinear(access) ? tests_.ranges().termOf(access.linear->stride) : Term();
    bool assumesNoWrap = false;
    const SCEV *stride = plan_.body.lanes.strideOf(access.address, loop_,
                                                   function_.get<ScalarEvolutionAnalysis>(), assumesNoWrap);
    return stride && (!assumesNoWrap || require(tests_.doesNotWrap(access.address)))
               ? tests_.ranges().termOf(stride)
               : Term();
  }

  /// A row block makes a load in its first trip and a store in its last. Other lanes are known not to mind.
  void addRowBlocks(const Loop &inner) {
    ScalarEvolution &evolution = function_.get<ScalarEvolutionAnalysis>();
    MapVector<const Instruction *, int> directions;
    for (Instruction &each : *inner.getHeader())
      if (plan_.body.recipes.at(&each).form == LaneRecipe::Form::LaneByLane &&
          is_contained({2U, 4U}, tripsPerBlock(each)))
        if (const Access along = Access::of(each, inner, evolution);
            along.isSurelyLinear() && along.direction() != 0)
          directions[&each] = along.direction();
    const auto movesPast = [&](const Instruction *first, const Instruction *second) {
      return (isa<StoreInst>(first) && directions.contains(first)) ||
             (isa<LoadInst>(second) && directions.contains(second));
    };
    for (const auto &[store, other] : model_.conflicts)
      if (store != other && inner.contains(store) && inner.contains(other) &&
          ((movesPast(store, other) && mayFollowClosely(*store, *other, inner)) ||
           (movesPast(other, store) && mayFollowClosely(*other, *store, inner)))) {
        directions.erase(store);
        directions.erase(other);
      }
    Condition isCounted = runsToItsBound(inner, evolution);
    const Term trips = tests_.tripsOf(inner, isCounted);
    if (directions.empty() || !trips.exists() || !require(isCounted))
      return;
    plan_.body.blockedLoops[inner.getHeader()] = trips;
    for (const auto &[access, direction] : directions) {
      plan_.body.recipes[access].form = LaneRecipe::Form::RowBlock;
      plan_.body.recipes[access].descends = direction < 0;
    }
  }

  /// Whether `second` may touch, later in one block of trips, what `first` has touched.
  bool mayFollowClosely(Instruction &first, Instruction &second, const Loop &inner) {
    constexpr std::int64_t mostTripsPerBlock = 4;
    if (plan_.body.recipes.at(&first).time == LaneRecipe::Time::AfterItsLoop ||
        plan_.body.recipes.at(&second).time == LaneRecipe::Time::AfterItsLoop)
      return false;
    ScalarEvolution &evolution = function_.get<ScalarEvolutionAnalysis>();
    const Access one = Access::of(first, inner, evolution);
    const Access other = Access::of(second, inner, evolution);
    const std::optional<Distances> distances = distancesBetween(one, other, evolution);
    return !distances || !distances->isProved || !one.isSurelyLinear() || !other.isSurelyLinear() ||
           std::max<std::int64_t>(distances->least, first.comesBefore(&second) ? 0 : 1) <=
               std::min(distances->most, mostTripsPerBlock - 1);
  }

  /// Whether the store goes to one place throughout an inner loop, where every stage then requires that
  /// nothing else touches it. In `a[i][j] -= a[i][k] * a[j][k]`, it would keep the loads from being
  /// transposed.
  bool requireAlone(const Access &store) {
    const Loop &inner = *function_.get<LoopAnalysis>().getLoopFor(store.instruction->getParent());
    if (&inner == &loop_ || inner.getNumBlocks() > 1 ||
        plan_.body.lanes.varies(inner.getHeader()->getTerminator()) ||
        any_of(model_.calls, [&](const Instruction *call) { return inner.contains(call); }) ||
        !store.linear || !inner.isLoopInvariant(addressOf(*store.instruction)))
      return false;
    Condition isAlone;
    for (const auto &[first, second] : model_.conflicts) {
      Instruction *other = first == store.instruction    ? second
                           : second == store.instruction ? first
                                                         : nullptr;
      if (!other || other == store.instruction || !inner.contains(other))
        continue;
      // Lanes with different strides are tested to meet nowhere anyway, so this loses no call.
      const Access &theirs = model_.accesses.at(other);
      if (!theirs.linear || tests_.mayBeEqual(store.linear->stride, theirs.linear->stride))
        return false;
      isAlone &= tests_.never(store, theirs);
    }
    return require(isAlone);
  }

  bool requireLinear(const Access &access) { return require(tests_.isLinear(access)); }

  /// Makes every stage depend on the test, unless that cannot pass.
  bool require(const Condition &test) {
    if (!test.isFalse())
      valid_ &= test;
    return !test.isFalse();
  }

  /// In `c[j] += a[k] * b[k][j]`, iterations of k meet only at one j. Jamming keeps their order there, since
  /// it runs a block for one iteration after another.
  bool meetsInOrder(const Access &store, const Access &other) {
    if (!plan_.isJam || store.address != other.address || store.size != other.size ||
        store.instruction->getParent() != other.instruction->getParent() || !store.linear ||
        !store.linear->stride->isZero() || store.linear->inner.size() != 1)
      return false;
    const auto [inner, step] = store.linear->inner.front();
    const auto *bytes = dyn_cast<SCEVConstant>(step);
    const auto *size = dyn_cast<SCEVConstant>(store.size);
    return inner->getParentLoop() == &loop_ && inner->isInnermost() && bytes && size &&
           bytes->getAPInt().abs().uge(size->getAPInt()) && requireLinear(store);
  }

  const Model &function_;
  GroupedLoop &plan_;
  NestModel &model_;
  Loop &loop_;
  DependenceTests tests_;
  /// What every stage needs.
  Condition valid_;
};

OrRefusal<GroupedLoop> planLoop(const Model &function, const Step &step, bool packs) {
  auto model = step.loop->isInnermost() && step.is(&Settings::outerWidth) ? function.inItsOrder(*step.loop)
                                                                          : function.of(*step.loop);
  if (!model)
    return model.refusal();
  const auto own = std::make_shared<NestModel>(**model);
  GroupedLoop plan{
      .isJam = step.is(&Settings::outerJam), .packs = packs, .model = own, .stages = stagesOf(step)};
  if (Obstacle obstacle = GroupPlanner(function, plan, *own).run())
    return *obstacle;
  return plan;
}

/// Jammed iterations share their branches, and so must agree on the tests before the inner loop.
Obstacle obstacleToNesting(const GroupedLoop &outer, const GroupedLoop &inner) {
  if (!outer.isJam || outer.model->loop == inner.model->loop)
    return cause::stepInsideLanes;
  if (!outer.handedOn.empty())
    return cause::handsOnThroughStep;
  // The lanes of jammed iterations would share one place in memory.
  if (inner.body.turns.start || any_of(inner.body.recipes, [&](const auto &each) {
        return each.second.form == LaneRecipe::Form::Math ||
               (each.second.form == LaneRecipe::Form::Replicate &&
                inner.body.lanes.masks.contains(each.first->getParent()));
      }))
    return cause::turnsInsideJam;
  const auto valueVaries = [&](const Value *value) { return outer.body.lanes.varies(value); };
  const auto varies = [&](const SCEV *expression) {
    return movesWith(expression, *outer.model->loop) || SCEVExprContains(expression, [&](const SCEV *part) {
             return isa<SCEVUnknown>(part) && valueVaries(cast<SCEVUnknown>(part)->getValue());
           });
  };
  return refuseIf(
      inner.trips.reads(varies, valueVaries) ||
          any_of(make_second_range(inner.body.blockedLoops),
                 [&](const Term &trips) { return trips.reads(varies, valueVaries); }) ||
          any_of(inner.stages, [&](const auto &stage) { return stage.isSafe.reads(varies, valueVaries); }),
      cause::innerTestsDiffer);
}

} // namespace

bool countsTruths(const Carried &reduction) {
  return reduction.operation == RecurKind::Add && reduction.multiplier == 1 && reduction.chain.size() == 2 &&
         any_of(reduction.chain[1]->operand_values(), [](const Value *each) {
           return isa<ZExtInst>(each) && cast<ZExtInst>(each)->getSrcTy()->isIntegerTy(1);
         });
}

bool GroupedLoop::isBeyondLlvm() const {
  return !model->ordered.phis.empty() || !model->ordered.steps.empty() ||
         any_of(model->scans, [](const NestModel::Scan &each) { return !each.cycle.empty(); }) ||
         any_of(model->reductions,
                [](const Carried &each) { return each.multiplier != 1 || countsTruths(each); }) ||
         any_of(make_second_range(body.recipes),
                [&](const LaneRecipe &each) {
                  using enum LaneRecipe::Form;
                  return is_contained({Replicate, Math, LaneByLane}, each.form);
                }) ||
         any_of(model->conflicts, [&](const auto &pair) {
           return !model->accesses.at(pair.first).linear || !model->accesses.at(pair.second).linear;
         });
}

OrRefusal<GroupsPlan> planGroups(const Model &model, ArrayRef<Step> schedule) {
  GroupsPlan plan;
  for (const Step &step : schedule) {
    if (!schedule.front().loop->contains(step.loop))
      continue;
    const auto packs = [&](const Step &each) { return each.is(&Settings::packs) && each.loop == step.loop; };
    if (packs(step) && (plan.loops.empty() || plan.loops.front().model->loop != step.loop))
      return cause::packAlone;
    if (packs(step))
      continue;
    if (!step.is(&Settings::outerJam) && !step.is(&Settings::outerWidth))
      return cause::searchInsideStep;
    auto planned = planLoop(model, step, any_of(schedule, packs));
    // LLVM may make a version of a nest for when its inner loop does not run, and that one need not change.
    if (!planned && !plan.loops.empty() && step.loop->isInnermost())
      continue;
    if (!planned)
      return planned.refusal();
    for (const GroupedLoop &outer : plan.loops)
      if (Obstacle obstacle =
              outer.model->loop->contains(step.loop) ? obstacleToNesting(outer, *planned) : Obstacle())
        return *obstacle;
    plan.loops.insert(plan.loops.begin(), std::move(*planned));
  }
  return plan;
}

std::vector<std::string> GroupsPlan::describe(SourceNames &names) const {
  std::vector<std::string> lines;
  for (const GroupedLoop &each : reverse(loops)) {
    const auto sizes = map_range(each.stages, [](const GroupedLoop::Stage &stage) {
      return (stage.masked ? "up to " : "") + std::to_string(stage.size);
    });
    lines.push_back(
        nameOf(*each.model->loop) + " runs " + join(sizes, ", then ") +
        (each.isJam ? " iterations together" : " lanes, with " + each.body.describeAccesses(names)));
    if (any_of(make_second_range(each.body.recipes),
               [](const LaneRecipe &recipe) { return recipe.form == LaneRecipe::Form::Math; }))
      lines.emplace_back("  and calls libm only for the lanes that vectors leave in doubt");
    if (!each.model->scans.empty())
      lines.emplace_back("  and finds its running values for all lanes at once");
    if (!each.model->ordered.phis.empty() || !each.model->ordered.steps.empty())
      lines.emplace_back("  and then does in order what needs the iteration before");
    for (const std::string &condition : each.stages.front().isSafe.describe(names))
      lines.push_back("  if " + condition);
  }
  return lines;
}

} // namespace looptune
