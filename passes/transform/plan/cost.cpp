#include "passes/transform/plan/cost.h"

#include "passes/calls/resolver.h"
#include "passes/transform/flags/opaque.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

#include <cmath>

using namespace llvm;

namespace looptune {
namespace {

using Form = LaneRecipe::Form;

/// A CPU starts about two additions in each cycle, and each takes about four.
constexpr double latencyOverThroughput = 8;
constexpr double costOfDivision = 8;
/// A loop's counter and its branch.
constexpr double costOfTrip = 1;
/// What an access pays if each trip takes it to another line of the cache.
constexpr double costOfLine = 2;
constexpr unsigned lineBytes = 64;
/// A branch inside a loop, which is mispredicted now and then.
constexpr double costOfBranch = 4;
/// A lane's own load and the shuffle that puts it in its place.
constexpr double costOfLane = 2;
/// Of the lanes of a function that vectors compute.
constexpr double shareLeftToLibm = 0.08;

Type *elementOf(const Instruction &instruction) {
  return isa<StoreInst, CmpInst>(instruction) ? instruction.getOperand(0)->getType() : instruction.getType();
}

unsigned registerBitsOf(const TargetTransformInfo &target) {
  return std::max<unsigned>(
      target.getRegisterBitWidth(TargetTransformInfo::RGK_FixedWidthVector).getFixedValue(), 64);
}

class CostModel {
public:
  CostModel(const Model &model, const Changes &changes, function_ref<double(const Loop &)> tripsOf)
      : model_(model), grouped_(changes.grouped), skipping_(changes.skipping),
        overlapped_(changes.overlapped), tripsOf_(tripsOf), evolution_(model.get<ScalarEvolutionAnalysis>()),
        target_(model.get<TargetIRAnalysis>()) {}

  double ofLoop(Loop &loop) {
    const auto *own = find_if(grouped_, [&](const GroupedLoop &each) { return each.model->loop == &loop; });
    if (own != grouped_.end())
      return inStages(*own);
    const double scalar = tripsOf_(loop) * ofTrip(loop);
    // Each step tests its registers and then branches, and about half of the last one runs again in scalar
    // code.
    for (const EarlyExitPlan &plan : skipping_)
      if (plan.body.loop == &loop)
        return (scalar * (1.0 / std::min(plan.width, naturalWidthOf(loop, model_)) + 1.0 / plan.width)) +
               (ofTrip(loop) * plan.width / 2);
    if (!loop.isInnermost() || any_of(around_, [](const Around &each) { return !each.plan->isJam; }))
      return scalar;
    // LLVM vectorises an innermost loop by itself, as far as it can.
    auto byLlvm = planGroups(model_, {Step{&Settings::outerWidth, &loop, naturalWidthOf(loop, model_)}});
    return byLlvm && !byLlvm->loops[0].isBeyondLlvm() ? std::min(scalar, inStages(byLlvm->loops[0])) : scalar;
  }

private:
  /// A loop around the present one that runs in groups of this size.
  struct Around {
    const GroupedLoop *plan = nullptr;
    unsigned size = 0;
  };

  /// The wider an innermost loop's vectors, the more of its values lack a register, and the longer its
  /// remainder.
  [[nodiscard]] double costOfCrowding(const GroupedLoop &plan, unsigned size) const {
    const double registers = 1.0 * size / naturalWidthOf(*plan.model->loop, model_);
    return registers * registers / 4;
  }

  double inStages(const GroupedLoop &plan) {
    Loop &loop = *plan.model->loop;
    double left = tripsOf_(loop);
    double cost = 0;
    for (const GroupedLoop::Stage &stage : plan.stages) {
      const double groups = stage.masked ? std::ceil(left / stage.size) : std::floor(left / stage.size);
      around_.push_back({&plan, stage.size});
      cost += groups > 0
                  ? groups * (ofTrip(loop) + (loop.isInnermost() ? costOfCrowding(plan, stage.size) : 0))
                  : 0;
      around_.pop_back();
      left -= groups * stage.size;
    }
    return cost + (left > 0 ? left * ofTrip(loop) : 0);
  }

  /// One trip takes as long as all its operations, or as its longest chain.
  double ofTrip(const Loop &loop) {
    double work = costOfTrip;
    for (BasicBlock *block : loop.blocks())
      if (model_.get<LoopAnalysis>().getLoopFor(block) == &loop)
        for (Instruction &instruction : *block)
          work += copiesOf(instruction) * ofInstruction(instruction, loop);
    double chain = 0;
    double registers = 0;
    for (PHINode &phi : loop.getHeader()->phis()) {
      if (!loop.isInnermost() || isIndex(phi))
        continue;
      double length = 0;
      for (Instruction *link : cycleOf(phi, loop))
        length +=
            shareOf(*link, loop) * weightOf(*link) *
            (elementOf(*link)->isFloatingPointTy() && !isa<CmpInst, SelectInst>(link) ? latencyOverThroughput
                                                                                      : 2);
      // Lanes that keep their order make one long chain, and skewed rows make several at once.
      if (const Around *lanes = lanesOf(phi); lanes && lanes->plan->model->loop == &loop)
        length *= is_contained(lanes->plan->model->ordered.phis, &phi) ? lanes->size : 1;
      else
        length /= std::max(overlapped_.lookup(&loop), 1U);
      chain = std::max(chain, length);
      registers += copiesOf(phi) * registersOf(phi);
    }
    registers += loop.isInnermost() ? registersForInvariants(loop) : 0;
    // Operands need registers too. What has none is stored and loaded again.
    constexpr double partForAccumulators = 0.75;
    const double available =
        partForAccumulators * target_.getNumberOfRegisters(target_.getRegisterClassForType(true));
    double cost = std::max(work + (2 * std::max(registers - available, 0.0)), chain);
    for (Loop *inner : loop)
      cost += ofLoop(*inner);
    return cost;
  }

  /// The part of an innermost loop's iterations that run the instruction.
  [[nodiscard]] double shareOf(const Instruction &instruction, const Loop &loop) const {
    return !loop.isInnermost() ||
                   model_.get<DominatorTreeAnalysis>().dominates(instruction.getParent(), loop.getLoopLatch())
               ? 1
               : 0.5;
  }

  /// For the numbers that the loops around it have loaded or computed for it.
  [[nodiscard]] double registersForInvariants(const Loop &loop) const {
    SmallPtrSet<const Instruction *, 8> seen;
    double registers = 0;
    for (const BasicBlock *block : loop.blocks())
      for (const Instruction &user : make_range(block->getFirstNonPHIIt(), block->end()))
        for (const Value *operand : user.operand_values())
          if (const auto *given = dyn_cast<Instruction>(operand);
              given && given->getType()->isFloatingPointTy() && !loop.contains(given) &&
              seen.insert(given).second)
            registers += copiesOf(*given) * registersOf(*given);
    return registers;
  }

  [[nodiscard]] bool isIndex(Instruction &instruction) const {
    Value *value = isa<ICmpInst>(instruction) ? instruction.getOperand(0) : &instruction;
    return isa<GetElementPtrInst>(instruction) ||
           (evolution_.isSCEVable(value->getType()) &&
            evolution_.containsAddRecurrence(evolution_.getSCEV(value)));
  }

  [[nodiscard]] double weightOf(Instruction &instruction) const {
    if (isa<PHINode, FreezeInst>(instruction) || instruction.isTerminator() || isIndex(instruction) ||
        isAssumeLikeIntrinsic(&instruction) || isHold(instruction))
      return 0;
    if (instruction.isIntDivRem() || instruction.getOpcode() == Instruction::FDiv)
      return costOfDivision;
    return std::max(resolveCall(instruction).cost, 1U);
  }

  [[nodiscard]] double copiesOf(const Instruction &instruction) const {
    double copies = 1;
    for (const Around &each : around_)
      copies *= each.plan->isJam && each.plan->body.lanes.varies(&instruction) ? each.size : 1;
    return copies;
  }

  /// Null unless the instruction is done for the lanes of vectors.
  [[nodiscard]] const Around *lanesOf(const Instruction &instruction) const {
    const auto found = find_if(around_, [](const Around &each) { return !each.plan->isJam; });
    return found != around_.end() && found->plan->body.lanes.varies(&instruction) ? &*found : nullptr;
  }

  [[nodiscard]] double registersOf(const Instruction &instruction) const {
    const Around *lanes = lanesOf(instruction);
    return lanes ? std::max(std::ceil(1.0 * lanes->size * elementOf(instruction)->getScalarSizeInBits() /
                                      registerBitsOf(target_)),
                            1.0)
                 : 1;
  }

  /// Whether each trip of an innermost loop takes the access to another line of the cache.
  [[nodiscard]] bool leaps(Instruction &instruction, const Loop &loop) const {
    Value *address = getLoadStorePointerOperand(&instruction);
    const SCEV *step = address && loop.isInnermost() ? stepOf(*address, loop, evolution_) : nullptr;
    return step && (!isa<SCEVConstant>(step) || cast<SCEVConstant>(step)->getAPInt().abs().uge(lineBytes));
  }

  [[nodiscard]] double ofInstruction(Instruction &instruction, const Loop &loop) const {
    const double weight = weightOf(instruction);
    const double ofLine = leaps(instruction, loop) ? costOfLine : 0;
    const Around *lanes = lanesOf(instruction);
    if (const auto *branch = dyn_cast<BranchInst>(&instruction); branch && !lanes && loop.isInnermost() &&
                                                                 branch->isConditional() &&
                                                                 !loop.isLoopExiting(branch->getParent()))
      return costOfBranch;
    if (!lanes || weight == 0)
      return weight + ofLine;
    const LaneRecipe recipe = lanes->plan->body.recipes.lookup(&instruction);
    const double bits = 1.0 * lanes->size * elementOf(instruction)->getScalarSizeInBits();
    if (recipe.time != LaneRecipe::Time::InPlace)
      return recipe.time == LaneRecipe::Time::InOrder
                 ? lanes->size * (loop.isInnermost() ? shareOf(instruction, loop) * (weight + 0.5)
                                                     : latencyOverThroughput)
                 : 0;
    switch (recipe.form) {
    case Form::Uniform:
      return weight;
    case Form::Widen:
      return weight * registersOf(instruction);
    case Form::Replicate:
      return isPartOfCall(instruction) ? 0 : lanes->size * (weight + costOfLane);
    case Form::Math:
      return weight * (registersOf(instruction) + (lanes->size * shareLeftToLibm));
    case Form::Interleaved:
    case Form::Packed:
      return 2 * costOfLane * registersOf(instruction);
    case Form::Consecutive:
    case Form::Reversed:
      return ((recipe.form == Form::Reversed ? 2 : 1) * registersOf(instruction)) +
             (ofLine * std::ceil(bits / 8 / lineBytes));
    case Form::RowBlock:
      return costOfLane * bits / 8 / rowBlockBytes;
    case Form::LaneByLane:
    case Form::Gather:
      return lanes->size * (costOfLane + ofLine);
    }
    return weight;
  }

  const Model &model_;
  ArrayRef<GroupedLoop> grouped_;
  ArrayRef<EarlyExitPlan> skipping_;
  const DenseMap<const Loop *, unsigned> &overlapped_;
  function_ref<double(const Loop &)> tripsOf_;
  ScalarEvolution &evolution_;
  const TargetTransformInfo &target_;
  std::vector<Around> around_;
};

} // namespace

unsigned naturalWidthOf(const Loop &loop, const Model &model) {
  unsigned widest = 8;
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &access : make_filter_range(*block, IsaPred<LoadInst, StoreInst>))
      widest = std::max(widest, elementOf(access)->getScalarSizeInBits());
  return std::max(registerBitsOf(model.get<TargetIRAnalysis>()) / widest, 2U);
}

double costOf(const Model &model, Loop &nest, const Changes &changes,
              function_ref<double(const Loop &)> tripsOf) {
  return CostModel(model, changes, tripsOf).ofLoop(nest);
}

} // namespace looptune
