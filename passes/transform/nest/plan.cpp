#include "passes/transform/nest/plan.h"

#include "passes/transform/nest/dependences.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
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
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function_)), tests_(loop, evolution_) {}

  NestPlan run(Kind wanted, unsigned size) {
    kind = wanted;
    header = loop_.getHeader();
    model = modelNest(loop_, analyses_);
    obstacle = model.obstacle.empty() ? plan(size) : model.obstacle;
    return std::move(static_cast<NestPlan &>(*this));
  }

private:
  std::string plan(unsigned size) {
    Value *const no = tests_.ir().getFalse();
    valid_ = tests_.ir().getTrue();
    trips = tests_.tripsOf(loop_, valid_);
    for (const auto &[phi, step] : model.inductions)
      steps.push_back(tests_.expand(step));
    if (!trips || is_contained(steps, nullptr))
      return "its trip count is not known before it runs";
    for (const auto &[instruction, whole] : model.accesses)
      // Where all lanes have one row, its offsets give the stride. Vector code uses none where they have not.
      if (const Access access = whole.row ? Access{whole.row->offset, whole.row->linear} : whole;
          kind == Kind::Vectorize && access.linear && isLinear(access))
        strides[instruction] = tests_.expand(access.linear->stride);

    // A narrower stage leaves fewer iterations to the original, which may be many times slower.
    constexpr unsigned narrowest = 4;
    stages.push_back({size, valid_});
    if (kind == Kind::Vectorize && size > narrowest)
      stages.push_back({std::max(size / narrowest, narrowest), valid_});
    if (kind == Kind::Vectorize && stages.back().size > 2 * narrowest)
      stages.push_back({narrowest, valid_});
    for (const auto &[store, other] : model.conflicts) {
      if (meetsInOrder(*store, *other)) {
        handedOn.push_back(other);
        continue;
      }
      for (Stage &stage : stages)
        stage.isSafe =
            tests_.all({stage.isSafe, tests_.notAcross(model.accesses[store], model.accesses[other], loop_,
                                                       tests_.ir().getInt64(stage.size))});
      if (stages.front().isSafe == no) {
        dependence = {store, other};
        return "one iteration may touch what another stores";
      }
    }
    const LoopInfo &loops = analyses_.getResult<LoopAnalysis>(function_);
    const Lanes lanes =
        findLanes(loop_, loops, analyses_.getResult<DominatorTreeAnalysis>(function_), handedOn);
    for (Instruction *access : make_first_range(model.accesses))
      if (const Loop &inner = *loops.getLoopFor(access->getParent());
          kind == Kind::Vectorize && isa<StoreInst>(access) && &inner != &loop_ &&
          inner.getNumBlocks() == 1 && !lanes.varies(inner.getHeader()->getTerminator()) &&
          none_of(model.calls, [&](const Instruction *call) { return inner.contains(call); }))
        storeLate(*access, inner);
    for (Stage &stage : stages)
      stage.isSafe = tests_.all({stage.isSafe, valid_});

    if (kind == Kind::Jam)
      return lanes.diverge() ? "its iterations branch differently" : "";
    return obstacleToVectors(loop_, lanes);
  }

  /// In `a[i][j] -= a[i][k] * a[j][k]`, a store in each trip would keep the loads from being transposed.
  void storeLate(Instruction &store, const Loop &inner) {
    const Access &ours = model.accesses[&store];
    if (!ours.linear || !inner.isLoopInvariant(addressOf(store)))
      return;
    Value *isAlone = valid_;
    for (const auto &[first, second] : model.conflicts) {
      Instruction *other = first == &store ? second : second == &store ? first : nullptr;
      if (!other || other == &store || !inner.contains(other))
        continue;
      // Lanes with different strides are tested to meet nowhere anyway, so this loses no call.
      const Access &theirs = model.accesses[other];
      if (!theirs.linear || tests_.mayBeEqual(ours.linear->stride, theirs.linear->stride))
        return;
      isAlone = tests_.all({isAlone, tests_.never(ours, theirs)});
    }
    if (isAlone != tests_.ir().getFalse()) {
      valid_ = isAlone;
      lateStores.push_back(&store);
    }
  }

  /// If the access has a linear address, every stage requires that its indices do not wrap.
  bool isLinear(const Access &access) {
    Value *test = tests_.isLinear(access);
    if (test != tests_.ir().getFalse())
      valid_ = tests_.all({valid_, test});
    return test != tests_.ir().getFalse();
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
    const auto *size = dyn_cast<SCEVConstant>(ours.size);
    return inner->getParentLoop() == &loop_ && inner->isInnermost() && bytes && size &&
           bytes->getAPInt().abs().uge(size->getAPInt()) && isLinear(ours);
  }

  Loop &loop_;
  Function &function_;
  FunctionAnalysisManager &analyses_;
  ScalarEvolution &evolution_;
  DependenceTests tests_;
  /// What every stage needs.
  Value *valid_ = nullptr;
};

} // namespace

NestPlan planNest(Loop &loop, NestPlan::Kind kind, unsigned size, FunctionAnalysisManager &analyses) {
  return Planner(loop, analyses).run(kind, size);
}

} // namespace looptune
