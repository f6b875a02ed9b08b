#include "passes/model/carried.h"
#include "passes/source/source_names.h"
#include "passes/summary/loop_model.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace looptune {
namespace {

using Kind = Carried::Kind;

std::string operationOf(RecurKind kind) {
  if (is_contained({RecurKind::SMin, RecurKind::UMin, RecurKind::FMin}, kind))
    return "min";
  if (is_contained({RecurKind::SMax, RecurKind::UMax, RecurKind::FMax}, kind))
    return "max";
  if (RecurrenceDescriptor::isAnyOfRecurrenceKind(kind))
    return "any-of";
  if (RecurrenceDescriptor::isFindIVRecurrenceKind(kind))
    return "find-index";
  switch (RecurrenceDescriptor::getOpcode(kind)) {
  case Instruction::Mul:
  case Instruction::FMul:
    return "product";
  case Instruction::And:
    return "and";
  case Instruction::Or:
    return "or";
  case Instruction::Xor:
    return "xor";
  case Instruction::ICmp:
  case Instruction::FCmp:
    return "extremum";
  default:
    return "sum";
  }
}

bool isMasked(const Instructions &cycle) {
  // InstCombine moves the condition from the accumulator to the operand: sum + (taken ? x : 0).
  const auto masksOperand = [&](Value *operand) {
    if (auto *cast = dyn_cast<CastInst>(operand))
      operand = cast->getOperand(0);
    const auto *select = dyn_cast<SelectInst>(operand);
    return select && (isa<Constant>(select->getTrueValue()) || isa<Constant>(select->getFalseValue()));
  };
  return any_of(cycle, [&](Instruction *each) {
    Value *left = nullptr;
    Value *right = nullptr;
    return isa<PHINode>(each) ||
           (isa<SelectInst>(each) &&
            !SelectPatternResult::isMinOrMax(matchSelectPattern(each, left, right).Flavor)) ||
           any_of(each->operand_values(), masksOperand);
  });
}

/// The array that the reduction reads with a stride of more than one element, or null.
const SCEV *laneOwner(const Instructions &cycle, const Loop &loop, ScalarEvolution &evolution) {
  for (Instruction *source : sourcesOf(*cycle.front(), loop)) {
    auto *load = dyn_cast<LoadInst>(source);
    const auto *moving =
        load ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(load->getPointerOperand())) : nullptr;
    const auto *step = moving ? dyn_cast<SCEVConstant>(moving->getStepRecurrence(evolution)) : nullptr;
    if (step && step->getAPInt().abs().ugt(load->getDataLayout().getTypeStoreSize(load->getType())))
      return evolution.getPointerBase(moving);
  }
  return nullptr;
}

} // namespace

std::vector<Recurrence> findRecurrences(Loop &loop, ScalarEvolution &evolution, SourceNames &names) {
  std::vector<Recurrence> found;
  std::vector<const SCEV *> owners;
  if (!loop.isLoopSimplifyForm())
    return found;
  for (const Carried &carried : carriedBy(loop, evolution)) {
    PHINode &phi = *carried.phi;
    const Instructions cycle = cycleOf(phi, loop);
    Recurrence each{.kind = carried.kind, .floatingPoint = phi.getType()->isFPOrFPVectorTy(), .phi = &phi};
    if (carried.step)
      each.operation = names.of(*carried.step) + (phi.getType()->isPointerTy() ? " bytes" : "");
    else if (carried.kind == Kind::Reduction)
      each.operation = operationOf(carried.operation);
    // An induction that LLVM has widened or replaced has lost its source name with the old phi.
    each.name = names.of(phi, each.kind == Kind::Induction ? "index" : "a temporary");
    each.masked = each.kind == Kind::Reduction && isMasked(cycle);
    owners.push_back(each.kind == Kind::Reduction ? laneOwner(cycle, loop, evolution) : nullptr);
    found.push_back(std::move(each));
  }
  for (std::size_t one = 0; one < found.size(); ++one)
    for (std::size_t other = 0; other < found.size(); ++other)
      found[one].interleaved |= one != other && owners[one] && owners[one] == owners[other] &&
                                found[one].operation == found[other].operation;
  return found;
}

} // namespace looptune
