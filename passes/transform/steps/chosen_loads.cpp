// A load at an index that a comparison chooses would be a gather. It becomes a choice between two loads,
// which lanes then make side by side, under masks:
//
//   value = a[wind[i] > 0 ? i - 1 : i];     ==>     if (wind[i] > 0) value = a[i - 1]; else value = a[i];
//
// LLVM would merge the two again, so this serves only lanes on the same loop.
#include "passes/model/dependences.h"
#include "passes/transform/steps/steps.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause noChosenLoad{"no-chosen-load", "it has no load at an index that its data choose out of two"};

struct ChosenLoad {
  LoadInst *load = nullptr;
  Value *condition = nullptr;
  /// What computes the address from the condition.
  SmallPtrSet<const Value *, 8> steps;
  bool moves = false;
};

/// The condition, if the instruction chooses by one or makes a number of it.
Value *conditionOf(const Instruction &step) {
  return isa<SelectInst, ZExtInst, SExtInst>(step) && step.getOperand(0)->getType()->isIntegerTy(1)
             ? step.getOperand(0)
             : nullptr;
}

/// False if the value depends on other data than the one condition.
bool follow(Value *value, ChosenLoad &chosen, const Loop &loop, ScalarEvolution &evolution) {
  constexpr std::size_t mostSteps = 12;
  if (loop.isLoopInvariant(value) || chosen.steps.contains(value))
    return true;
  if (!evolution.isSCEVable(value->getType()))
    return false;
  if (linearise(evolution.getSCEV(value), *chosen.load, loop, evolution))
    return chosen.moves = true;
  auto &step = *cast<Instruction>(value);
  Value *condition = conditionOf(step);
  chosen.condition = chosen.condition ? chosen.condition : condition;
  if (condition && condition != chosen.condition)
    return false;
  chosen.steps.insert(value);
  return chosen.steps.size() <= mostSteps &&
         (condition || (isa<GetElementPtrInst, CastInst, BinaryOperator>(step) && !step.isIntDivRem())) &&
         all_of(drop_begin(step.operand_values(), condition ? 1 : 0),
                [&](Value *operand) { return follow(operand, chosen, loop, evolution); });
}

Value *copyWhere(bool holds, Value *value, const ChosenLoad &chosen, IRBuilder<> &ir) {
  if (value == chosen.condition)
    return ir.getInt1(holds);
  if (value != chosen.load && !chosen.steps.contains(value))
    return value;
  auto &step = *cast<Instruction>(value);
  if (isa<SelectInst>(step))
    return copyWhere(holds, step.getOperand(holds ? 1 : 2), chosen, ir);
  if (conditionOf(step))
    return ir.CreateIntCast(ir.getInt1(holds), step.getType(), isa<SExtInst>(step));
  Instruction *copy = step.clone();
  for (Use &use : copy->operands())
    use.set(copyWhere(holds, use, chosen, ir));
  return ir.Insert(copy);
}

void branchOn(const ChosenLoad &chosen) {
  std::array<Instruction *, 2> ends{};
  IRBuilder<> ir(chosen.load);
  SplitBlockAndInsertIfThenElse(ir.CreateFreeze(chosen.condition), chosen.load->getIterator(), ends.data(),
                                &ends[1]);
  PHINode *value = PHINode::Create(chosen.load->getType(), 2, "", chosen.load->getIterator());
  for (Instruction *end : ends) {
    ir.SetInsertPoint(end);
    value->addIncoming(copyWhere(end == ends[0], chosen.load, chosen, ir), end->getParent());
  }
  chosen.load->replaceAllUsesWith(value);
  chosen.load->eraseFromParent();
}

} // namespace

OrRefusal<Plan> planChosenLoads(const Model &model, ArrayRef<Step> schedule) {
  const Loop &loop = *schedule.front().loop;
  if (!loop.isInnermost())
    return cause::notInnermost;
  ScalarEvolution &evolution = model.get<ScalarEvolutionAnalysis>();
  const auto testsIndex = [&](Value *condition) {
    const auto *test = dyn_cast<ICmpInst>(condition);
    return loop.isLoopInvariant(condition) || isa<LoadInst>(condition) ||
           (test && movesWith(evolution.getSCEV(test->getOperand(0)), loop));
  };
  std::vector<ChosenLoad> all;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &each : *block)
      if (ChosenLoad chosen{dyn_cast<LoadInst>(&each)};
          chosen.load && chosen.load->isSimple() &&
          follow(chosen.load->getPointerOperand(), chosen, loop, evolution) && chosen.condition &&
          chosen.moves && !testsIndex(chosen.condition))
        all.push_back(std::move(chosen));
  if (all.empty())
    return noChosenLoad;
  return Plan{.describe =
                  [&loop](SourceNames &) {
                    return std::vector{nameOf(loop) + " chooses between loads, and not between indices"};
                  },
              .emit = [all](FunctionAnalysisManager &) { for_each(all, branchOn); }};
}

} // namespace looptune
