// Several time steps of a stencil pass over its rows together, so that each row comes from memory once for
// all of them. A *sweep* is one run of a loop inside the time loop. Each sweep is a *lag* of rows behind the
// one before, and each *wave* takes all sweeps one strip of rows further. With outer_time_tile(2):
//
//   for (t = 0; t < steps; t++) {          wave       0      1      2     ...
//     for (i ...) b[i] = f(a[i - 1 ..]);   t      b   0 1 2  3 4 5  6 7 8
//     for (i ...) a[i] = f(b[i - 1 ..]);          a   0 1    2 3 4  5 6 7
//   }                                      t + 1  b   0      1 2 3  4 5 6
//                                                 a          0 1 2  3 4 5
//
// Such a band has one dimension to skew, and its sizes are known only at run time, which rules out isl.
#include "passes/model/dependences.h"
#include "passes/model/reloads.h"
#include "passes/transform/emit/stepper.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/steps/steps.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause noSweeps{"no-sweeps",
                         "the loops inside it do not walk the same rows in each of its iterations"};
constexpr Cause workOutsideSweeps{"work-outside-sweeps", "it touches memory outside the loops inside it"};

/// Its terms can be computed in the time loop's preheader.
struct TimeTilePlan {
  struct Sweep {
    Loop *loop = nullptr;
    Term trips;
    std::vector<Carried> inductions;
  };

  Loop *loop = nullptr;
  unsigned steps = 0;
  Term trips;
  std::vector<Sweep> sweeps;
  /// In rows.
  Term longest = 0;
  Term lag = 0;
  Term strip = 1;
  Condition isSafe;
};

Term quotientOf(const Term &dividend, const Term &positiveDivisor) {
  return Term(Term::of(Term::Op::Divide, {dividend, positiveDivisor}));
}

class TimeTilePlanner {
public:
  TimeTilePlanner(const Model &model, TimeTilePlan &plan)
      : model_(model), plan_(plan), loop_(*plan.loop), evolution_(model.get<ScalarEvolutionAnalysis>()),
        start_(*loop_.getLoopPreheader()->getTerminator()) {}

  Obstacle run() {
    constexpr std::size_t mostSweeps = 6;
    if (!runsToItsBound(loop_, evolution_))
      return cause::endsEarly;
    plan_.trips = DependenceTests(loop_, evolution_).tripsOf(loop_, plan_.isSafe);
    if (!plan_.trips.exists())
      return cause::unknownCount;
    if (loop_.isInnermost() || loop_.getSubLoops().size() > mostSweeps)
      return noSweeps;
    const LoopInfo &loops = model_.get<LoopAnalysis>();
    LoopBlocksRPO blocks(&loop_);
    blocks.perform(&loops);
    for (BasicBlock *block : blocks)
      if (Loop *own = loops.getLoopFor(block); own == &loop_ && !canBeRepeated(*block))
        return workOutsideSweeps;
      else if (Obstacle obstacle =
                   own->getParentLoop() == &loop_ && own->getHeader() == block ? addSweep(*own) : Obstacle())
        return obstacle;
    return keepOrder();
  }

private:
  /// What the accesses with one stride touch through one pointer, in the first row.
  struct Rows {
    DependenceTests::Walk walk;
    Instruction *access = nullptr;
  };
  /// The pointer, and the stride with whether they store.
  using Key = std::pair<const Value *, PointerIntPair<const SCEV *, 1, bool>>;

  /// Each wave runs the code around the sweeps again.
  [[nodiscard]] bool canBeRepeated(BasicBlock &block) const {
    return all_of(block, [&](const Instruction &each) {
      return isa<LoadInst>(each)
                 ? !mayChangeIn(loop_, each, model_.get<AAManager>())
                 : !each.mayReadOrWriteMemory() || isa<NoAliasScopeDeclInst, AssumeInst>(each);
    });
  }

  Obstacle addSweep(Loop &loop) {
    auto modelled = model_.inItsOrder(loop);
    if (!modelled)
      return modelled.refusal();
    if (!(*modelled)->calls.empty())
      return cause::setsErrno;
    DependenceTests tests(loop, evolution_, start_);
    const auto &sweep =
        plan_.sweeps.emplace_back(&loop, tests.tripsOf(loop, plan_.isSafe), carriedBy(loop, evolution_));
    if (!sweep.trips.exists() || !loop.getExitBlock()->phis().empty() ||
        !all_of(sweep.inductions,
                [&](const Carried &each) { return each.step && tests.ranges().isKnown(each.step); }))
      return noSweeps;
    plan_.isSafe &= atMostUnsigned(sweep.trips - 1, INT32_MAX - 1);
    plan_.longest = larger(plan_.longest, sweep.trips);
    return refuseIf(!all_of(make_first_range((*modelled)->accesses),
                            [&](Instruction *each) { return addAccess(*each, loop, tests); }),
                    noSweeps);
  }

  /// The pointers from before the time loop that this one may be, as when two arrays swap in each step.
  [[nodiscard]] SmallVector<Value *> arraysOf(Value &pointer) const {
    SmallVector<Value *> arrays;
    SetVector<Value *> seen(from_range, ArrayRef{&pointer});
    for (std::size_t next = 0; next < seen.size(); ++next)
      if (loop_.isLoopInvariant(seen[next]))
        arrays.push_back(seen[next]);
      else if (isa<PHINode, SelectInst>(seen[next]))
        seen.insert_range(
            drop_begin(cast<User>(seen[next])->operand_values(), isa<SelectInst>(seen[next]) ? 1 : 0));
      else
        return {};
    return arrays;
  }

  bool addAccess(Instruction &instruction, const Loop &sweep, DependenceTests &tests) {
    Access access = Access::fromBase(instruction, sweep, evolution_);
    const auto *base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(access.address));
    access.address = evolution_.removePointerBase(access.address);
    const auto walk = tests.walkOf(access, sweep);
    const SmallVector<Value *> arrays = base ? arraysOf(*base->getValue()) : SmallVector<Value *>();
    if (!walk || !access.linear || arrays.empty())
      return false;
    plan_.isSafe &= walk->isValid;
    for (Value *array : arrays) {
      constexpr std::int64_t highest = std::int64_t{1} << 60;
      const Term address = Term::ofSigned(evolution_.getSCEV(array));
      plan_.isSafe &= atMostUnsigned(address, highest);
      const DependenceTests::Walk moved{address + walk->low, address + walk->end, walk->stride};
      auto &all = rows_
                      .try_emplace(Key(array, {access.linear->stride, !isa<LoadInst>(instruction)}), moved,
                                   &instruction)
                      .first->second.walk;
      all.low = smaller(all.low, moved.low);
      all.end = larger(all.end, moved.end);
    }
    return true;
  }

  /// No row of a later sweep may meet one of an earlier sweep that is over a lag further on.
  Obstacle keepOrder() {
    constexpr std::size_t mostArrays = 16;
    constexpr std::int64_t longestLag = 8;
    // A strip's rows of a few arrays fit the first-level cache.
    constexpr std::int64_t stripBytes = 8192;
    if (rows_.size() > mostArrays)
      return cause::tooManyConflicts;
    const auto wholeOf = [&](const DependenceTests::Walk &walk) {
      const Term moved = walk.stride * (plan_.longest - 1);
      return Range{walk.low + smaller(moved, 0), walk.end + larger(moved, 0)};
    };
    Term widest = 1;
    for (const auto &[earlyKey, early] : rows_)
      for (const auto &[lateKey, late] : rows_) {
        if (!earlyKey.second.getInt() && !lateKey.second.getInt())
          continue;
        const Term stride = larger(early.walk.stride, 1);
        const Term lag = quotientOf(late.walk.end - early.walk.low - 1, stride);
        const Condition isApart = &early == &late ? false : areApart(wholeOf(early.walk), wholeOf(late.walk));
        const Condition test = isApart || (equal(early.walk.stride, stride) &&
                                           equal(late.walk.stride, stride) && lag <= longestLag);
        if (test.isFalse() || (&early == &late && early.walk.stride.constant() == 0))
          return Refusal(cause::orderDependence, *early.access, *late.access);
        plan_.isSafe &= test.meaning([one = early.access, other = late.access](SourceNames &names) {
          return describePair(*one, *other, names) + " keep their order";
        });
        plan_.lag = larger(plan_.lag, choose(isApart, 0, lag));
        widest = larger(widest, stride);
      }
    plan_.strip = larger(quotientOf(stripBytes, widest), 1);
    return refuseIf(widest.constant() == 1, cause::innerStoresNothing);
  }

  const Model &model_;
  TimeTilePlan &plan_;
  Loop &loop_;
  ScalarEvolution &evolution_;
  const Instruction &start_;
  MapVector<Key, Rows> rows_;
};

class TimeTiler {
public:
  explicit TimeTiler(const TimeTilePlan &plan)
      : plan_(plan), ir_(plan.loop->getHeader()->getContext()),
        variables_(*plan.loop->getHeader()->getParent()), time_(ir_, variables_, *plan.loop, false) {}

  void run(ScalarEvolution &evolution) {
    TestWriter tests(evolution, *plan_.loop->getLoopPreheader()->getTerminator());
    for (const TimeTilePlan::Sweep &sweep : plan_.sweeps) {
      trips_[&sweep] = tests.write(sweep.trips);
      for (const Carried &each : sweep.inductions)
        steps_[each.phi] = tests.write(each.step);
    }
    lag_ = tests.write(plan_.lag);
    strip_ = tests.write(plan_.strip);
    const Term reach =
        plan_.longest + (plan_.lag * static_cast<std::int64_t>(plan_.steps * plan_.sweeps.size()));
    Value *waves = tests.write(quotientOf(reach, plan_.strip) + 1);
    Value *isSafe = tests.write(plan_.isSafe && atMostUnsigned(plan_.trips - 1, INT32_MAX - 1));
    runAhead(ir_, *plan_.loop, time_, tests.write(plan_.trips), [&](Value *most) {
      Value *size = ir_.getInt64(plan_.steps);
      Value *done = ir_.CreateSelect(isSafe, most, ir_.getInt64(0));
      repeat(ir_, ir_.CreateUDiv(ir_.CreateAdd(done, ir_.getInt64(plan_.steps - 1)), size), [&](Value *tile) {
        writeTile(waves, ir_.CreateBinaryIntrinsic(Intrinsic::umin,
                                                   ir_.CreateSub(done, ir_.CreateMul(tile, size)), size));
      });
      return done;
    });
    variables_.promote();
  }

private:
  void writeTile(Value *waves, Value *steps) {
    SmallVector<std::pair<const PHINode *, Value *>> starts;
    for (const PHINode &phi : plan_.loop->getHeader()->phis())
      starts.emplace_back(&phi, time_.get(phi));
    repeat(ir_, waves, [&](Value *wave) {
      for (const auto &[phi, start] : starts)
        time_.set(*phi, start);
      repeat(ir_, steps, [&](Value *step) {
        ValueToValueMapTy copies;
        time_.writeIteration(copies, true);
        for (const auto &[index, sweep] : enumerate(plan_.sweeps))
          cutToStrip(sweep, copies, wave, step, index);
      });
    });
  }

  void cutToStrip(const TimeTilePlan::Sweep &sweep, ValueToValueMapTy &copies, Value *wave, Value *step,
                  std::size_t index) {
    const auto copyOf = [&](BasicBlock *block) { return cast<BasicBlock>(copies[block]); };
    BasicBlock *before = copyOf(sweep.loop->getLoopPreheader());
    BasicBlock *header = copyOf(sweep.loop->getHeader());
    BasicBlock *exit = copyOf(sweep.loop->getExitBlock());
    IRBuilder<> ir(before->getTerminator());
    Value *place = ir.CreateAdd(ir.CreateMul(step, ir.getInt64(plan_.sweeps.size())), ir.getInt64(index));
    Value *from = ir.CreateSub(ir.CreateMul(wave, strip_), ir.CreateMul(place, lag_));
    Value *first = ir.CreateBinaryIntrinsic(Intrinsic::smax, from, ir.getInt64(0));
    Value *end = ir.CreateBinaryIntrinsic(Intrinsic::smin, ir.CreateAdd(from, strip_), trips_[&sweep]);
    for (const Carried &each : sweep.inductions) {
      auto *phi = cast<PHINode>(copies[each.phi]);
      phi->setIncomingValueForBlock(
          before, advance(ir, phi->getIncomingValueForBlock(before), steps_[each.phi], first));
    }
    ReplaceInstWithInst(before->getTerminator(),
                        BranchInst::Create(header, exit, ir.CreateICmpSLT(first, end)));
    ir.SetInsertPoint(header->begin());
    PHINode *row = ir.CreatePHI(ir.getInt64Ty(), 2);
    auto &latch = *cast<BranchInst>(copyOf(sweep.loop->getLoopLatch())->getTerminator());
    ir.SetInsertPoint(&latch);
    Value *next = ir.CreateNSWAdd(row, ir.getInt64(1));
    row->addIncoming(first, before);
    row->addIncoming(next, latch.getParent());
    latch.setCondition(latch.getSuccessor(0) == header ? ir.CreateICmpNE(next, end)
                                                       : ir.CreateICmpEQ(next, end));
  }

  const TimeTilePlan &plan_;
  IRBuilder<> ir_;
  Variables variables_;
  Stepper time_;
  Value *lag_ = nullptr;
  Value *strip_ = nullptr;
  DenseMap<const TimeTilePlan::Sweep *, Value *> trips_;
  DenseMap<const PHINode *, Value *> steps_;
};

} // namespace

OrRefusal<Plan> planTimeTiles(const Model &model, ArrayRef<Step> schedule) {
  TimeTilePlan plan{schedule.front().loop, schedule.front().size};
  if (Obstacle obstacle = TimeTilePlanner(model, plan).run())
    return *obstacle;
  return Plan{.describe =
                  [plan](SourceNames &names) {
                    return withConditions(nameOf(*plan.loop) + " takes " + std::to_string(plan.steps) +
                                              " iterations over its rows together",
                                          plan.isSafe, names);
                  },
              .emit =
                  [plan](FunctionAnalysisManager &analyses) {
                    TimeTiler(plan).run(
                        analyses.getResult<ScalarEvolutionAnalysis>(*plan.loop->getHeader()->getParent()));
                  }};
}

} // namespace looptune
