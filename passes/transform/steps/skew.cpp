// Rows that need the row before run together, each a few columns behind the one above. So their chains
// overlap, as in Gauss-Seidel, dynamic programming and error diffusion. With outer_skew(3) and a *lag* of 1:
//
//   row i        0 1 | 2 3 4 5 6 7 |            each row runs what comes before its inner loop, and its lead
//   row i + 1      0 | 1 2 3 4 5 6 | 7          one loop then runs a column of each
//   row i + 2        | 0 1 2 3 4 5 | 6 7        each row runs the rest, and what comes after its inner loop
#include "passes/model/dependences.h"
#include "passes/transform/emit/stepper.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/steps/steps.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <deque>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause noRows{"no-rows", "it has not just one loop inside it, which always runs and has no hint"};
constexpr Cause noChain{"no-chain", "its inner loop stores nothing that needs the element before"};

/// Its terms can be computed in the outer loop's preheader.
struct SkewPlan {
  std::shared_ptr<const NestModel> model;
  Loop *inner = nullptr;
  unsigned rows = 0;
  std::int64_t lag = 1;
  Term trips;
  Term columns;
  Condition isSafe;
  /// The outer loop's blocks on either side of the inner loop, each list with its entry first and its end
  /// last.
  std::vector<BasicBlock *> before;
  std::vector<BasicBlock *> after;
  /// The outer loop's phis whose next value is known before the inner loop, and those that only the blocks
  /// after it need. The others are reductions.
  SetVector<PHINode *> early;
  std::vector<PHINode *> late;
  std::vector<Carried> reductions;

  [[nodiscard]] Loop &outer() const { return *model->loop; }
  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const {
    return withConditions(nameOf(outer()) + " runs " + std::to_string(rows) + " iterations together, each " +
                              std::to_string(lag) + " behind the one before",
                          isSafe, names);
  }
};

class SkewPlanner {
public:
  SkewPlanner(const Model &function, SkewPlan &plan)
      : plan_(plan), model_(*plan.model), outer_(plan.outer()), inner_(*plan.inner),
        evolution_(function.get<ScalarEvolutionAnalysis>()),
        dominators_(function.get<DominatorTreeAnalysis>()), tests_(outer_, evolution_) {}

  Obstacle run() {
    if (!model_.calls.empty())
      return cause::setsErrno;
    if (!runsToItsBound(inner_, evolution_))
      return cause::innerEndsEarly;
    if (!hasChain())
      return noChain;
    plan_.trips = tests_.tripsOf(outer_, plan_.isSafe);
    plan_.columns = tests_.tripsOf(inner_, plan_.isSafe);
    if (!allExist({plan_.trips, plan_.columns}))
      return cause::unknownInnerCount;
    divideBlocks();
    if (!sortCarried())
      return cause::serial;
    for (const auto &[store, other] : model_.conflicts) {
      raiseLag(*store, *other);
      raiseLag(*other, *store);
    }
    // Shorter rows would spend most of their time in their leads.
    plan_.isSafe &= atMostUnsigned(plan_.trips - 1, INT32_MAX - 1) &&
                    2 * plan_.lag * plan_.rows <= plan_.columns && plan_.columns <= INT32_MAX;
    for (const auto &[store, other] : model_.conflicts) {
      const Condition test =
          keepsOrder(*store, *other) && (store == other ? Condition() : keepsOrder(*other, *store));
      if (test.isFalse())
        return Refusal(cause::orderDependence, *store, *other);
      plan_.isSafe &= test.meaning([first = store, second = other](SourceNames &names) {
        return describePair(*first, *second, names) + " keep their order";
      });
    }
    return {};
  }

private:
  enum Place : std::uint8_t { Before, Inside, After };

  [[nodiscard]] Place placeOf(const BasicBlock *block) const {
    return inner_.contains(block)                             ? Inside
           : dominators_.dominates(inner_.getHeader(), block) ? After
                                                              : Before;
  }

  [[nodiscard]] bool hasChain() const {
    for (const Carried &each : carriedBy(inner_, evolution_))
      if (Instructions users(from_range, ArrayRef<Instruction *>{each.phi});
          each.kind == Carried::Kind::Serial || each.kind == Carried::Kind::Reduction)
        if (addUsers(users, inner_); any_of(users, IsaPred<StoreInst>))
          return true;
    return any_of(model_.conflicts, [&](const auto &pair) {
      const auto distances =
          isa<LoadInst>(pair.second) && inner_.contains(pair.first) && inner_.contains(pair.second)
              ? distancesBetween(Access::of(*pair.first, inner_, evolution_),
                                 Access::of(*pair.second, inner_, evolution_), evolution_)
              : std::nullopt;
      return distances && distances->least > 0 && distances->least <= std::min(distances->most, longestLag);
    });
  }

  void divideBlocks() {
    for (BasicBlock *block : outer_.blocks())
      if (!inner_.contains(block))
        (placeOf(block) == Before ? plan_.before : plan_.after).push_back(block);
    std::iter_swap(find(plan_.before, inner_.getLoopPreheader()), plan_.before.end() - 1);
    std::iter_swap(find(plan_.after, inner_.getExitBlock()), plan_.after.begin());
    std::iter_swap(find(plan_.after, outer_.getLoopLatch()), plan_.after.end() - 1);
  }

  bool sortCarried() {
    const auto isKnownEarly = [&](Instruction *source) {
      if (isa<PHINode>(source) && source->getParent() == outer_.getHeader())
        return plan_.early.contains(cast<PHINode>(source));
      return placeOf(source->getParent()) == Before ||
             (placeOf(source->getParent()) == After && source->getType()->isIntOrPtrTy() &&
              isa<BinaryOperator, GetElementPtrInst, SExtInst, ZExtInst, TruncInst>(source) &&
              !source->isIntDivRem());
    };
    plan_.early.insert_range(make_pointer_range(outer_.getHeader()->phis()));
    for (std::size_t before = 0; before != plan_.early.size();) {
      before = plan_.early.size();
      for (PHINode *phi : to_vector(plan_.early))
        if (!all_of(sourcesOf(*nextOf(*phi, plan_.outer()), outer_), isKnownEarly))
          plan_.early.remove(phi);
    }
    for (Carried &each : carriedBy(outer_, evolution_)) {
      if (plan_.early.contains(each.phi))
        continue;
      if (each.isOrderFree()) {
        plan_.reductions.push_back(std::move(each));
        continue;
      }
      plan_.late.push_back(each.phi);
      if (any_of(each.phi->users(), [&](const User *user) {
            const BasicBlock *block = cast<Instruction>(user)->getParent();
            return outer_.contains(block) && placeOf(block) != After &&
                   !(isa<PHINode>(user) && block == outer_.getHeader());
          }))
        return false;
    }
    return true;
  }

  /// `early` is of one row, and `late` of the next.
  void raiseLag(Instruction &early, Instruction &late) {
    const std::optional<LinearAddress> &ours = model_.accesses.at(&early).linear;
    const std::optional<LinearAddress> &theirs = model_.accesses.at(&late).linear;
    if (!ours || !theirs || ours->inner.size() != 1 || ours->inner != theirs->inner)
      return;
    const auto *step = dyn_cast<SCEVConstant>(ours->inner.front().second);
    const auto gap = evolution_.computeConstantDifference(
        evolution_.getAddExpr(theirs->start, theirs->stride), ours->start);
    if (const std::int64_t ahead =
            step && gap && !step->isZero() ? gap->sdiv(step->getAPInt()).getSExtValue() : 0;
        ahead <= longestLag)
      plan_.lag = std::max(plan_.lag, ahead);
  }

  /// `late`, of a later row in the group, never meets a run of `early` that is then still to come.
  Condition keepsOrder(Instruction &early, Instruction &late) {
    const bool areInside = inner_.contains(&early) && inner_.contains(&late);
    if (!areInside && placeOf(early.getParent()) <= placeOf(late.getParent()))
      return true;
    const Access &one = model_.accesses.at(&early);
    const Access &other = model_.accesses.at(&late);
    const auto ours = tests_.walkOf(one, inner_);
    const auto theirs = tests_.walkOf(other, inner_);
    if (!ours || !theirs || !one.linear || !other.linear ||
        !tests_.mayBeEqual(one.linear->stride, other.linear->stride))
      return tests_.never(one, other);
    const auto rowOf = [&](const DependenceTests::Walk &walk) {
      const Term moved = walk.step * (plan_.columns - 1);
      return Range{walk.low + smaller(moved, 0), walk.end + larger(moved, 0)};
    };
    const Range upper = rowOf(*ours);
    const Range lower = rowOf(*theirs);
    // Each of these is linear in the number of rows between the two, and so holds between two numbers if it
    // does at both.
    const auto waysAt = [&](std::int64_t rows) {
      const Term down = ours->stride * rows;
      const Term ahead = ours->step * ((rows * plan_.lag) + 1);
      const Condition inStep = Condition(areInside) && equal(ours->step, theirs->step);
      return std::array{upper.high <= lower.low + down, lower.high + down <= upper.low,
                        inStep && 0 <= ours->step && theirs->end + down <= ours->low + ahead,
                        inStep && ours->step <= 0 && ours->end + ahead <= theirs->low + down};
    };
    Condition all = ours->isValid && theirs->isValid && equal(ours->stride, theirs->stride);
    for (std::int64_t rows = 1; rows < std::min(plan_.rows, 4U); ++rows) {
      Condition any = false;
      const auto nearest = waysAt(rows);
      for (const auto &[near, far] : zip(nearest, rows < 3 ? nearest : waysAt(plan_.rows - 1)))
        any = any || (near && far);
      all &= any;
    }
    return all;
  }

  static constexpr std::int64_t longestLag = 4;

  SkewPlan &plan_;
  const NestModel &model_;
  const Loop &outer_;
  const Loop &inner_;
  ScalarEvolution &evolution_;
  const DominatorTree &dominators_;
  DependenceTests tests_;
};

class Skewer {
public:
  explicit Skewer(const SkewPlan &plan)
      : plan_(plan), function_(*plan.outer().getHeader()->getParent()), ir_(function_.getContext()),
        variables_(function_), outer_(ir_, variables_, plan.outer(), plan.model->declaresScopes) {}

  void run(ScalarEvolution &evolution) {
    // A partial sum may overflow where the whole does not.
    for (const Carried &each : plan_.reductions)
      for_each(each.chain, std::mem_fn(&Instruction::dropPoisonGeneratingAnnotations));
    TestWriter tests(evolution, *plan_.outer().getLoopPreheader()->getTerminator());
    Value *trips = tests.write(plan_.trips);
    Value *together = tests.write(plan_.columns - (plan_.lag * (plan_.rows - 1)));
    Value *isSafe = tests.write(plan_.isSafe);
    runAhead(ir_, plan_.outer(), outer_, trips, [&](Value *most) {
      Value *groups =
          ir_.CreateSelect(isSafe, ir_.CreateUDiv(most, ir_.getInt64(plan_.rows)), ir_.getInt64(0));
      repeat(ir_, groups, [&](Value *) { writeGroup(together); });
      return ir_.CreateMul(groups, ir_.getInt64(plan_.rows));
    });
    variables_.promote();
  }

private:
  struct Row {
    Row(IRBuilder<> &ir, Variables &variables, const SkewPlan &plan)
        : inner(ir, variables, *plan.inner, plan.model->declaresScopes) {
      for (const PHINode &phi : plan.after.front()->phis())
        results.emplace_back(&phi, variables.make(phi.getType()));
    }

    Stepper inner;
    /// What the inner loop leaves behind.
    std::vector<std::pair<const PHINode *, AllocaInst *>> results;
  };

  void writeGroup(Value *together) {
    std::deque<Row> rows;
    for (unsigned row = 0; row < plan_.rows; ++row) {
      start(rows.emplace_back(ir_, variables_, plan_));
      writeAlone(rows.back(), plan_.rows - 1 - row);
    }
    repeat(ir_, together, [&](Value *) { for_each(rows, [&](Row &each) { writeColumn(each); }); });
    for (const auto &[above, row] : enumerate(rows)) {
      writeAlone(row, above);
      finish(row);
    }
  }

  void writeAlone(Row &row, std::size_t lags) {
    if (lags > 0)
      repeat(ir_, ir_.getInt64(lags * plan_.lag), [&](Value *) { writeColumn(row); });
  }

  void writeColumn(Row &row) {
    ValueToValueMapTy copies;
    row.inner.writeIteration(copies, false);
    for (const auto &[phi, variable] : row.results)
      ir_.CreateStore(copyIn(copies, phi->getIncomingValue(0)), variable);
  }

  /// Computes now what the source does only after the inner loop.
  Value *inAdvance(Value *value, ValueToValueMapTy &copies) {
    if (plan_.outer().isLoopInvariant(value) || copies.count(value) > 0)
      return copyIn(copies, value);
    Instruction *copy = cast<Instruction>(value)->clone();
    for (Use &use : copy->operands())
      use.set(inAdvance(use, copies));
    return copies[value] = ir_.Insert(copy);
  }

  void start(Row &row) {
    ValueToValueMapTy &copies = row.inner.outside;
    for (PHINode &phi : plan_.outer().getHeader()->phis())
      copies[&phi] = outer_.get(phi);
    for (const Carried &each : plan_.reductions)
      copies[each.phi] = getRecurrenceIdentity(each.operation, each.phi->getType(), {});
    copyBlocks(ir_, plan_.before, copies, plan_.model->declaresScopes);
    for (const PHINode *phi : plan_.early)
      outer_.set(*phi, inAdvance(nextOf(*phi, plan_.outer()), copies));
    row.inner.start();
  }

  void finish(Row &row) {
    ValueToValueMapTy &copies = row.inner.outside;
    for (const auto &[phi, variable] : row.results)
      copies[phi] = ir_.CreateLoad(phi->getType(), variable);
    for (PHINode *phi : plan_.late)
      copies[phi] = outer_.get(*phi);
    copyBlocks(ir_, plan_.after, copies, plan_.model->declaresScopes);
    for (const PHINode *phi : plan_.late)
      outer_.set(*phi, copyIn(copies, nextOf(*phi, plan_.outer())));
    for (const Carried &each : plan_.reductions)
      outer_.set(*each.phi, combine(ir_, each.operation, outer_.get(*each.phi),
                                    copyIn(copies, nextOf(*each.phi, plan_.outer()))));
  }

  const SkewPlan &plan_;
  Function &function_;
  IRBuilder<> ir_;
  Variables variables_;
  Stepper outer_;
};

} // namespace

OrRefusal<Plan> planSkew(const Model &model, ArrayRef<Step> schedule) {
  Loop &loop = *schedule.front().loop;
  Loop *inner = loop.getSubLoops().size() == 1 ? loop.getSubLoops().front() : nullptr;
  auto modelled = model.inItsOrder(loop);
  if (!modelled)
    return modelled.refusal();
  if (!inner || !inner->isInnermost() ||
      !model.get<DominatorTreeAnalysis>().dominates(inner->getHeader(), loop.getLoopLatch()) ||
      any_of(schedule.drop_front(), [&](const Step &each) { return loop.contains(each.loop); }))
    return noRows;
  SkewPlan plan{*modelled, inner, schedule.front().size};
  if (Obstacle obstacle = SkewPlanner(model, plan).run())
    return *obstacle;
  return Plan{.describe = [plan](SourceNames &names) { return plan.describe(names); },
              .emit =
                  [plan](FunctionAnalysisManager &analyses) {
                    Skewer(plan).run(
                        analyses.getResult<ScalarEvolutionAnalysis>(*plan.inner->getHeader()->getParent()));
                  },
              .changes = {.overlapped = {{inner, plan.rows}}}};
}

} // namespace looptune
