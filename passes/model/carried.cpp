#include "passes/model/carried.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownBits.h>

using namespace llvm;

namespace looptune {
namespace {

using Kind = Carried::Kind;

/// How far back a phi's next value is followed.
constexpr int deepest = 6;

RecurKind kindOf(const Instruction &step) {
  // LLVM writes `flags | -condition` as a choice between all ones and `flags`.
  if (isa<SelectInst>(step) && any_of(drop_begin(step.operand_values()), [](const Value *arm) {
        return isa<ConstantInt>(arm) && cast<ConstantInt>(arm)->isMinusOne();
      }))
    return RecurKind::Or;
  if (const auto *pick = dyn_cast<MinMaxIntrinsic>(&step))
    return pick->isSigned() ? (pick->isMin() ? RecurKind::SMin : RecurKind::SMax)
                            : (pick->isMin() ? RecurKind::UMin : RecurKind::UMax);
  for (const RecurKind kind : {RecurKind::Add, RecurKind::Or, RecurKind::And, RecurKind::Xor})
    if (step.getOpcode() == RecurrenceDescriptor::getOpcode(kind))
      return kind;
  return RecurKind::None;
}

/// LLVM finds reductions in innermost loops only, and this one may pass through inner loops.
std::optional<Carried> reductionOf(PHINode &phi, const Loop &loop) {
  Instructions chain;
  chain.insert(&phi);
  addUsers(chain, loop);
  const auto inChain = [&](Value *value) { return chain.contains(dyn_cast<Instruction>(value)); };
  std::optional<RecurKind> kind;
  for (Instruction *step : drop_begin(chain)) {
    if (isa<PHINode>(step) ? step->getParent() != loop.getHeader() && all_of(step->operand_values(), inChain)
                           : isa<SelectInst>(step) && !inChain(step->getOperand(0)) &&
                                 inChain(step->getOperand(1)) && inChain(step->getOperand(2)))
      continue;
    if (kindOf(*step) == RecurKind::None || kind.value_or(kindOf(*step)) != kindOf(*step) ||
        count_if(step->operand_values(), inChain) != 1 ||
        (isa<SelectInst>(step) && inChain(step->getOperand(0))))
      return std::nullopt;
    kind = kindOf(*step);
  }
  if (!kind || !phi.getType()->isIntegerTy() || !inChain(phi.getIncomingValueForBlock(loop.getLoopLatch())))
    return std::nullopt;
  return Carried{
      .phi = &phi, .kind = Kind::Reduction, .operation = *kind, .chain = {chain.begin(), chain.end()}};
}

bool mayStayAsItIs(const Value *next, const PHINode &phi, const Loop &loop, int depth) {
  if (next == &phi || depth == 0 || loop.isLoopInvariant(next))
    return next == &phi;
  const auto *call = dyn_cast<IntrinsicInst>(next);
  const bool chooses = call ? isa<MinMaxIntrinsic>(call) ||
                                  is_contained({Intrinsic::minnum, Intrinsic::maxnum}, call->getIntrinsicID())
                            : isa<SelectInst>(next) || (isa<PHINode>(next) &&
                                                        cast<PHINode>(next)->getParent() != loop.getHeader());
  return chooses && any_of(cast<User>(next)->operand_values(),
                           [&](const Value *each) { return mayStayAsItIs(each, phi, loop, depth - 1); });
}

std::optional<std::int64_t> greatestRiseOf(const Value *value, const PHINode &phi, const Loop &loop,
                                           int depth) {
  constexpr unsigned widestStep = 16;
  if (value == &phi || depth == 0 || loop.isLoopInvariant(value))
    return value == &phi ? std::optional(0) : std::nullopt;
  const auto &step = *cast<Instruction>(value);
  if (isa<SelectInst>(step) || (isa<PHINode>(step) && step.getParent() != loop.getHeader())) {
    std::int64_t most = 0;
    for (const Value *arm : drop_begin(step.operand_values(), isa<SelectInst>(step) ? 1 : 0)) {
      const std::optional<std::int64_t> rise = greatestRiseOf(arm, phi, loop, depth - 1);
      if (!rise)
        return std::nullopt;
      most = std::max(most, *rise);
    }
    return most;
  }
  for (const unsigned side : {0, 1}) {
    APInt added(step.getDataLayout().getIndexSizeInBits(0), 0);
    const auto *address = side == 0 ? dyn_cast<GetElementPtrInst>(&step) : nullptr;
    if (step.getOpcode() == Instruction::Add)
      added = computeKnownBits(step.getOperand(1 - side), step.getDataLayout()).getMaxValue();
    else if (!address || !address->accumulateConstantOffset(step.getDataLayout(), added))
      continue;
    if (const auto rise = greatestRiseOf(step.getOperand(side), phi, loop, depth - 1);
        rise && added.isIntN(widestStep))
      return *rise + static_cast<std::int64_t>(added.getZExtValue());
  }
  return std::nullopt;
}

/// A minimum or a maximum of any type, as an intrinsic or as a select, counts as one of floats.
RecurKind extremumOf(Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  const Intrinsic::ID id = call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
  Value *left = nullptr;
  Value *right = nullptr;
  const SelectPatternFlavor flavor = matchSelectPattern(&instruction, left, right).Flavor;
  if (is_contained({Intrinsic::smin, Intrinsic::umin, Intrinsic::minnum, Intrinsic::minimum}, id) ||
      is_contained({SPF_SMIN, SPF_UMIN, SPF_FMINNUM}, flavor))
    return RecurKind::FMin;
  return is_contained({Intrinsic::smax, Intrinsic::umax, Intrinsic::maxnum, Intrinsic::maximum}, id) ||
                 is_contained({SPF_SMAX, SPF_UMAX, SPF_FMAXNUM}, flavor)
             ? RecurKind::FMax
             : RecurKind::None;
}

/// LLVM does not recognise a minimum under a condition, nor one of floats without fast-math flags.
RecurKind extremumOf(const Instructions &cycle) {
  SmallSetVector<RecurKind, 2> kinds;
  for (Instruction *each : cycle)
    if (const RecurKind kind = extremumOf(*each);
        kind != RecurKind::None || !isa<PHINode, SelectInst, CmpInst>(each))
      kinds.insert(kind);
  return kinds.size() == 1 ? kinds.front() : RecurKind::None;
}

Carried classify(PHINode &phi, const Loop &loop, ScalarEvolution &evolution) {
  if (const SCEV *step = stepOf(phi, loop, evolution))
    return {.phi = &phi, .kind = Kind::Induction, .step = step};
  if (auto *load = dyn_cast<LoadInst>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
      load && load->isSimple() && loop.contains(load) && stepOf(*load->getPointerOperand(), loop, evolution))
    return {.phi = &phi, .kind = Kind::Delayed, .load = load};
  if (std::optional<Carried> reduction = reductionOf(phi, loop))
    return *reduction;
  const Instructions cycle = cycleOf(phi, loop);
  if (cycle.empty())
    return {.phi = &phi, .kind = Kind::Delayed};
  if (InductionDescriptor induction;
      phi.getType()->isFloatingPointTy() &&
      InductionDescriptor::isFPInductionPHI(&phi, &loop, &evolution, induction))
    return {.phi = &phi, .kind = Kind::Induction};
  RecurKind operation = extremumOf(cycle);
  if (RecurrenceDescriptor reduction;
      operation == RecurKind::None &&
      RecurrenceDescriptor::isReductionPHI(&phi, const_cast<Loop *>(&loop), reduction, nullptr, nullptr,
                                           nullptr, &evolution))
    operation = reduction.getRecurrenceKind();
  return {.phi = &phi,
          .kind = operation == RecurKind::None ? Kind::Serial : Kind::Reduction,
          .operation = operation};
}

} // namespace

std::vector<Carried> carriedBy(const Loop &loop, ScalarEvolution &evolution) {
  std::vector<Carried> all;
  for (PHINode &phi : loop.getHeader()->phis())
    all.emplace_back(classify(phi, loop, evolution)).isRunningExtremum =
        mayStayAsItIs(phi.getIncomingValueForBlock(loop.getLoopLatch()), phi, loop, deepest);
  return all;
}

const SCEV *stepOf(Value &value, const Loop &loop, ScalarEvolution &evolution) {
  const auto *moving =
      evolution.isSCEVable(value.getType()) ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(&value)) : nullptr;
  return moving && moving->getLoop() == &loop && moving->isAffine() ? moving->getOperand(1) : nullptr;
}

std::optional<std::int64_t> greatestStepOf(const PHINode &phi, const Loop &loop) {
  return greatestRiseOf(phi.getIncomingValueForBlock(loop.getLoopLatch()), phi, loop, deepest);
}

} // namespace looptune
