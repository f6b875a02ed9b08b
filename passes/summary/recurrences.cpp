#include "passes/model/data_flow.h"
#include "passes/source/source_names.h"
#include "passes/summary/loop_model.h"

#include <llvm/Analysis/IVDescriptors.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace looptune {
namespace {

using Kind = Recurrence::Kind;

/// "min" or "max" if the instruction computes one, as an intrinsic or as a select. Otherwise empty.
StringRef extremumOf(Instruction &instruction) {
  Intrinsic::ID id = Intrinsic::not_intrinsic;
  Value *left = nullptr;
  Value *right = nullptr;
  if (const auto *call = dyn_cast<IntrinsicInst>(&instruction))
    id = call->getIntrinsicID();
  const SelectPatternFlavor flavor = matchSelectPattern(&instruction, left, right).Flavor;
  if (is_contained({Intrinsic::smin, Intrinsic::umin, Intrinsic::minnum, Intrinsic::minimum}, id) ||
      is_contained({SPF_SMIN, SPF_UMIN, SPF_FMINNUM}, flavor))
    return "min";
  if (is_contained({Intrinsic::smax, Intrinsic::umax, Intrinsic::maxnum, Intrinsic::maximum}, id) ||
      is_contained({SPF_SMAX, SPF_UMAX, SPF_FMAXNUM}, flavor))
    return "max";
  return "";
}

/// LLVM does not recognise a minimum under a condition, nor one of floats without fast-math flags.
StringRef extremumOf(const Instructions &cycle) {
  StringRef found;
  for (Instruction *instruction : cycle) {
    const StringRef each = extremumOf(*instruction);
    if (each.empty() ? !isa<PHINode, SelectInst, CmpInst>(instruction) : !found.empty() && found != each)
      return "";
    if (!each.empty())
      found = each;
  }
  return found;
}

std::string operationOf(RecurKind kind) {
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
    return isa<PHINode>(each) || (isa<SelectInst>(each) && extremumOf(*each).empty()) ||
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

std::vector<Recurrence> findRecurrences(Loop &loop, ScalarEvolution &evolution, DominatorTree &dominators,
                                        SourceNames &names) {
  std::vector<Recurrence> found;
  std::vector<const SCEV *> owners;
  if (!loop.isLoopSimplifyForm())
    return found;
  for (PHINode &phi : loop.getHeader()->phis()) {
    Recurrence each{.floatingPoint = phi.getType()->isFPOrFPVectorTy()};
    const Instructions cycle = cycleOf(phi, loop);
    InductionDescriptor induction;
    RecurrenceDescriptor reduction;
    if (cycle.empty()) {
      each.kind = Kind::Delayed;
    } else if (phi.getType()->isFloatingPointTy() &&
               InductionDescriptor::isFPInductionPHI(&phi, &loop, &evolution, induction)) {
      each.kind = Kind::Induction;
    } else if (InductionDescriptor::isInductionPHI(&phi, &loop, &evolution, induction)) {
      each.kind = Kind::Induction;
      each.operation = names.of(*induction.getStep()) + (phi.getType()->isPointerTy() ? " bytes" : "");
    } else if (const StringRef extremum = extremumOf(cycle); !extremum.empty()) {
      each.kind = Kind::Reduction;
      each.operation = extremum;
    } else if (RecurrenceDescriptor::isReductionPHI(&phi, &loop, reduction, nullptr, nullptr, &dominators,
                                                    &evolution)) {
      each.kind = Kind::Reduction;
      each.operation = operationOf(reduction.getRecurrenceKind());
    }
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
