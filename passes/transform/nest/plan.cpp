#include "passes/transform/nest/plan.h"

#include "passes/transform/ranges.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/InstSimplifyFolder.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionDivision.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

using Access = NestModel::Access;

class Planner : NestPlan {
public:
  Planner(Loop &loop, FunctionAnalysisManager &analyses)
      : loop_(loop), function_(*loop.getHeader()->getParent()), analyses_(analyses),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function_)),
        ranges_(loop, evolution_, loop.getLoopPreheader()->getTerminator()),
        ir_(function_.getContext(), InstSimplifyFolder(function_.getDataLayout())) {
    ir_.SetInsertPoint(loop.getLoopPreheader()->getTerminator());
  }

  NestPlan run(Kind wanted, unsigned size) {
    kind = wanted;
    header = loop_.getHeader();
    model = modelNest(loop_, evolution_, analyses_.getResult<AAManager>(function_));
    obstacle = model.obstacle.empty() ? plan(size) : model.obstacle;
    return std::move(static_cast<NestPlan &>(*this));
  }

private:
  std::string plan(unsigned size) {
    Value *repeats = ranges_.repeatsOf(loop_, conditions_);
    for (const auto &[phi, step] : model.inductions)
      steps.push_back(ranges_.expand(step));
    if (!repeats || repeats->getType()->getIntegerBitWidth() > 64 || is_contained(steps, nullptr))
      return "its trip count is not known before it runs";
    trips = ir_.CreateAdd(ir_.CreateZExt(repeats, ir_.getInt64Ty()), ir_.getInt64(1));
    for (const auto &[instruction, access] : model.accesses)
      if (kind == Kind::Vectorize && access.linear && isLinear(access))
        strides[instruction] = ranges_.expand(access.linear->stride);

    // A narrower stage leaves fewer iterations to the original, which may be many times slower.
    constexpr unsigned narrowest = 4;
    stages.push_back({size, ir_.getTrue()});
    if (kind == Kind::Vectorize && size > narrowest)
      stages.push_back({std::max(size / narrowest, narrowest), ir_.getTrue()});
    for (const auto &[store, other] : model.conflicts)
      if (!separate(*store, *other)) {
        dependence = {store, other};
        return "one iteration may touch what another stores";
      }
    for (Stage &stage : stages)
      for (Value *condition : conditions_)
        stage.isSafe = ir_.CreateAnd(stage.isSafe, ir_.CreateFreeze(condition));

    const Lanes lanes = findLanes(loop_, analyses_.getResult<LoopAnalysis>(function_),
                                  analyses_.getResult<DominatorTreeAnalysis>(function_), handedOn);
    if (kind == Kind::Jam)
      return lanes.diverge() ? "its iterations branch differently" : "";
    return obstacleToVectors(loop_, lanes);
  }

  std::optional<Range> rangeOf(const SCEV *expression) {
    std::optional<Range> range = ranges_.rangeOf(expression);
    if (range)
      append_range(conditions_, range->conditions);
    return range;
  }

  /// Whether the access has a linear address, given a test that its indices do not wrap.
  bool isLinear(const Access &access) {
    return access.linear && (!access.linear->assumesNoWrap || rangeOf(access.address));
  }

  /// Requires that a distance is so small that sums and small multiples of it cannot overflow.
  Value *moderate(Value *distance) {
    constexpr std::int64_t most = std::int64_t{1} << 48;
    conditions_.push_back(
        ir_.CreateICmpULT(ir_.CreateAdd(distance, ir_.getInt64(most)), ir_.getInt64(2 * most)));
    return distance;
  }

  Value *larger(Value *one, Value *other) {
    return ir_.CreateSelect(ir_.CreateICmpSGT(one, other), one, other);
  }
  Value *magnitude(Value *value) { return larger(value, ir_.CreateNeg(value)); }

  /// The distance between two addresses, apart from the outer loop's share: a number from `low` to `high`,
  /// plus some multiple of `period`.
  struct Distance {
    Value *low = nullptr;
    Value *high = nullptr;
    Value *period = nullptr;
  };

  /// Whether an inner loop moves between rows while the outer one moves along a row. A wrong guess only makes
  /// the test fail.
  [[nodiscard]] bool stepsOver(const SCEV *step, const SCEV *stride) const {
    const auto *inner = dyn_cast<SCEVConstant>(step);
    if (const auto *outer = dyn_cast<SCEVConstant>(stride))
      return !inner || inner->getAPInt().abs().ugt(outer->getAPInt().abs());
    const SCEV *quotient = nullptr;
    const SCEV *remainder = nullptr;
    SCEVDivision::divide(evolution_, step, stride, &quotient, &remainder);
    return step != stride && remainder->isZero();
  }

  bool addSteps(const LinearAddress &address, bool subtracted, Distance &distance) {
    for (const auto &[inner, step] : address.inner) {
      if (stepsOver(step, address.stride)) {
        Value *period = ranges_.expand(step);
        if (!period)
          return false;
        if (!distance.period)
          distance.period = larger(magnitude(moderate(period)), ir_.getInt64(1));
        conditions_.push_back(ir_.CreateIsNull(ir_.CreateSRem(moderate(period), distance.period)));
      } else if (const auto range = rangeOf(evolution_.getAddRecExpr(evolution_.getZero(step->getType()),
                                                                     step, inner, SCEV::FlagAnyWrap))) {
        distance.low = subtracted ? ir_.CreateSub(distance.low, moderate(range->high))
                                  : ir_.CreateAdd(distance.low, moderate(range->low));
        distance.high = subtracted ? ir_.CreateSub(distance.high, moderate(range->low))
                                   : ir_.CreateAdd(distance.high, moderate(range->high));
      } else {
        return false;
      }
    }
    return true;
  }

  /// For two accesses with one stride. They never meet if what the inner loops add stays within one stride,
  /// and a group's strides within one period; or if they are further apart than a group reaches.
  std::optional<std::vector<Value *>> testStrides(const LinearAddress &one, const LinearAddress &other,
                                                  std::int64_t size) {
    Value *offset = ranges_.expand(evolution_.getMinusSCEV(one.start, other.start));
    Value *stride = ranges_.expand(one.stride);
    Distance distance{ir_.getInt64(0), ir_.getInt64(0)};
    if (!offset || !stride || !addSteps(one, false, distance) || !addSteps(other, true, distance))
      return std::nullopt;
    stride = magnitude(moderate(stride));
    moderate(offset);
    if (distance.period)
      offset = ir_.CreateSRem(offset, distance.period);
    Value *low = ir_.CreateAdd(distance.low, offset);
    Value *high = ir_.CreateAdd(distance.high, offset);
    Value *reach = ir_.CreateAdd(larger(magnitude(low), magnitude(high)), ir_.getInt64(size));
    Value *fits = ir_.CreateICmpSLE(reach, stride);
    std::vector<Value *> tests;
    for (const Stage &stage : stages) {
      Value *span = ir_.CreateMul(stride, ir_.getInt64(stage.size - 1));
      tests.push_back(
          distance.period
              ? ir_.CreateAnd(fits, ir_.CreateICmpSLE(ir_.CreateAdd(span, reach), distance.period))
              : ir_.CreateOr(fits, ir_.CreateICmpSGE(larger(low, ir_.CreateNeg(high)),
                                                     ir_.CreateAdd(span, ir_.getInt64(size)))));
    }
    return tests;
  }

  /// For any two accesses: they never meet if all that one touches lies before all that the other does.
  std::optional<std::vector<Value *>> testRanges(const Access &one, const Access &other) {
    const std::optional<Range> ours = one.address == other.address ? std::nullopt : rangeOf(one.address);
    const std::optional<Range> theirs = ours ? rangeOf(other.address) : std::nullopt;
    if (!ours || !theirs)
      return std::nullopt;
    const auto endsBefore = [&](const Range &first, std::int64_t size, const Range &second) {
      return ir_.CreateICmpSLE(ir_.CreateAdd(moderate(first.high), ir_.getInt64(size)), second.low);
    };
    return std::vector(stages.size(), ir_.CreateOr(endsBefore(*ours, one.size, *theirs),
                                                   endsBefore(*theirs, other.size, *ours)));
  }

  /// In `c[j] += a[k] * b[k][j]`, iterations of k meet only at one j. Jamming keeps their order there, since
  /// it runs a block for one iteration after another.
  bool meetsInOrder(Instruction &store, Instruction &other) {
    const Access &ours = model.accesses[&store];
    const Access &theirs = model.accesses[&other];
    if (kind != Kind::Jam || ours.address != theirs.address || ours.size != theirs.size ||
        store.getParent() != other.getParent() || !ours.linear || !ours.linear->stride->isZero() ||
        ours.linear->inner.size() != 1)
      return false;
    const auto [inner, step] = ours.linear->inner.front();
    const auto *bytes = dyn_cast<SCEVConstant>(step);
    return inner->getParentLoop() == &loop_ && inner->isInnermost() && bytes &&
           bytes->getAPInt().abs().uge(ours.size) && isLinear(ours);
  }

  /// Adds the pair's test to each stage. False if it could never pass.
  bool separate(Instruction &store, Instruction &other) {
    if (meetsInOrder(store, other)) {
      handedOn.push_back(&other);
      return true;
    }
    const Access &ours = model.accesses[&store];
    const Access &theirs = model.accesses[&other];
    const auto tests = ours.linear && theirs.linear && ours.linear->stride == theirs.linear->stride &&
                               isLinear(ours) && isLinear(theirs)
                           ? testStrides(*ours.linear, *theirs.linear, std::max(ours.size, theirs.size))
                           : testRanges(ours, theirs);
    if (!tests || tests->front() == ir_.getFalse() ||
        (ours.address == theirs.address && ours.linear && ours.linear->stride->isZero()))
      return false;
    for (const auto &[stage, test] : zip(stages, *tests))
      stage.isSafe = ir_.CreateAnd(stage.isSafe, ir_.CreateFreeze(test));
    return true;
  }

  Loop &loop_;
  Function &function_;
  FunctionAnalysisManager &analyses_;
  ScalarEvolution &evolution_;
  RangeFinder ranges_;
  IRBuilder<InstSimplifyFolder> ir_;
  /// What every stage needs.
  std::vector<Value *> conditions_;
};

} // namespace

NestPlan planNest(Loop &loop, NestPlan::Kind kind, unsigned size, FunctionAnalysisManager &analyses) {
  return Planner(loop, analyses).run(kind, size);
}

} // namespace looptune
