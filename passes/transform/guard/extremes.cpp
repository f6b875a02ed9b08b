// LLVM does not vectorise `worst = fmax(worst, fabs(change))` in a loop that also stores, for fear of NaNs
// and of signed zeros. But numbers with no sign are ordered as their bits are, and a NaN never sets a record.
// So the copy keeps the extreme of the bits, in any order, and compares it with the starting value at the
// end.
#include "passes/exactness/open_choices.h"
#include "passes/transform/guard/steps.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/KnownFPClass.h>

using namespace llvm;

namespace looptune {
namespace {

/// One comparison of a new number with the extreme so far.
struct Comparison {
  Value *number = nullptr;
  Value *soFar = nullptr;
  /// The number wins if it compares so with the extreme.
  CmpInst::Predicate wins = CmpInst::BAD_FCMP_PREDICATE;
  /// As in fmax and fmin, it also wins over a NaN.
  bool beatsNan = false;

  [[nodiscard]] bool isMaximum() const { return wins == CmpInst::FCMP_OGT || wins == CmpInst::FCMP_OGE; }
};

/// A floating-point value that a nest carries, and uses only to find a maximum or a minimum.
struct Extreme {
  PHINode *phi = nullptr;
  /// The steps, and the phis and selects that choose between their results. It starts with `phi`.
  SetVector<Instruction *> chain;
  MapVector<const Instruction *, Comparison> steps;

  [[nodiscard]] bool holds(Value *value) const { return chain.contains(dyn_cast<Instruction>(value)); }
};

std::optional<Comparison> stepIn(Instruction &instruction, const Extreme &extreme) {
  Comparison step;
  if (auto *call = dyn_cast<IntrinsicInst>(&instruction);
      call && is_contained({Intrinsic::maxnum, Intrinsic::minnum}, call->getIntrinsicID())) {
    const unsigned own = extreme.holds(call->getArgOperand(0)) ? 0 : 1;
    step = {call->getArgOperand(1 - own), call->getArgOperand(own),
            call->getIntrinsicID() == Intrinsic::maxnum ? CmpInst::FCMP_OGT : CmpInst::FCMP_OLT, true};
    // Of two zeros the first operand wins.
    if (own == 1 && mayTie(*call))
      step.wins = CmpInst::getNonStrictPredicate(step.wins);
  } else if (auto *test =
                 isa<SelectInst>(instruction) ? dyn_cast<FCmpInst>(instruction.getOperand(0)) : nullptr;
             test && test->hasOneUse()) {
    const unsigned own = extreme.holds(instruction.getOperand(1)) ? 1 : 2;
    step = {instruction.getOperand(3 - own), instruction.getOperand(own),
            own == 1 ? test->getInversePredicate() : test->getPredicate()};
    if (test->getOperand(0) == step.soFar && test->getOperand(1) == step.number)
      step.wins = CmpInst::getSwappedPredicate(step.wins);
    else if (test->getOperand(0) != step.number || test->getOperand(1) != step.soFar)
      return std::nullopt;
  }
  const bool fits =
      is_contained({CmpInst::FCMP_OGT, CmpInst::FCMP_OGE, CmpInst::FCMP_OLT, CmpInst::FCMP_OLE}, step.wins) &&
      extreme.holds(step.soFar) && !extreme.holds(step.number) &&
      computeKnownFPClass(step.number, instruction.getDataLayout(), fcNegative).isKnownNever(fcNegative);
  return fits ? std::optional(step) : std::nullopt;
}

bool onlyChooses(Instruction &instruction, const Extreme &extreme, const Loop &nest) {
  const auto isOwn = [&](Value *value) { return extreme.holds(value); };
  if (isa<PHINode>(instruction))
    return instruction.getParent() != nest.getHeader() && all_of(instruction.operand_values(), isOwn);
  return isa<SelectInst>(instruction) && all_of(drop_begin(instruction.operand_values()), isOwn);
}

std::optional<Extreme> extremeIn(PHINode &phi, const Loop &nest) {
  if (!phi.getType()->isFloatTy() && !phi.getType()->isDoubleTy())
    return std::nullopt;
  Extreme extreme{&phi};
  extreme.chain.insert(&phi);
  SmallVector<FCmpInst *> tests;
  for (std::size_t next = 0; next < extreme.chain.size(); ++next)
    for (User *user : extreme.chain[next]->users())
      if (nest.contains(cast<Instruction>(user)))
        isa<FCmpInst>(user) ? tests.push_back(cast<FCmpInst>(user))
                            : void(extreme.chain.insert(cast<Instruction>(user)));
  for (Instruction *each : drop_begin(extreme.chain))
    if (const std::optional<Comparison> step = stepIn(*each, extreme))
      extreme.steps[each] = *step;
    else if (!onlyChooses(*each, extreme, nest))
      return std::nullopt;
  const auto servesStep = [&](FCmpInst *test) {
    return test->hasOneUse() && extreme.steps.contains(test->user_back());
  };
  const auto rules = map_range(make_second_range(extreme.steps),
                               [](const Comparison &each) { return std::pair(each.wins, each.beatsNan); });
  return !extreme.steps.empty() && all_equal(rules) && all_of(tests, servesStep) &&
                 extreme.holds(phi.getIncomingValueForBlock(nest.getLoopLatch()))
             ? std::optional(std::move(extreme))
             : std::nullopt;
}

std::vector<Extreme> extremesIn(const Loop &nest) {
  // LLVM takes a result that may ignore the sign of zero to have none, though the CPU may give it one.
  for (const BasicBlock *block : nest.blocks())
    if (any_of(*block,
               [](const Instruction &each) { return isa<FPMathOperator>(each) && each.hasNoSignedZeros(); }))
      return {};
  std::vector<Extreme> found;
  for (PHINode &phi : nest.getHeader()->phis())
    if (std::optional<Extreme> extreme = extremeIn(phi, nest))
      found.push_back(std::move(*extreme));
  return found;
}

/// The extreme of the starting value and of the number that `bits` spell.
Value *finished(IRBuilder<> &ir, const Comparison &rule, Value *start, Value *bits) {
  Value *number = ir.CreateBitCast(bits, start->getType());
  Value *better = ir.CreateSelect(
      ir.CreateFCmp(rule.beatsNan ? CmpInst::getUnorderedPredicate(rule.wins) : rule.wins, number, start),
      number, start);
  // The build may have promised that there are no NaNs, so it is the bits that say whether there was a
  // number.
  return ir.CreateSelect(ir.CreateIsNeg(bits), start, better);
}

void keepAsBits(const Extreme &extreme, const Loop &nest) {
  IRBuilder<> ir(extreme.phi);
  Type *type = ir.getIntNTy(extreme.phi->getType()->getScalarSizeInBits());
  // These bits are a NaN, the least signed number that can occur, and the greatest unsigned one.
  Constant *none = Constant::getAllOnesValue(type);
  // Each twin starts with `none` for the operands that are twins too, since the chain is a cycle.
  DenseMap<const Value *, Instruction *> twins;
  for (Instruction *each : extreme.chain) {
    ir.SetInsertPoint(each);
    if (const Comparison step = extreme.steps.lookup(each); step.number) {
      Value *bits = ir.CreateSelect(ir.CreateFCmpUNO(step.number, step.number), none,
                                    ir.CreateBitCast(step.number, type));
      twins[each] =
          ir.CreateIntrinsic(step.isMaximum() ? Intrinsic::smax : Intrinsic::umin, {type}, {none, bits});
    } else if (auto *phi = dyn_cast<PHINode>(each)) {
      PHINode *twin = ir.CreatePHI(type, phi->getNumIncomingValues());
      for (BasicBlock *from : phi->blocks())
        twin->addIncoming(none, from);
      twins[each] = twin;
    } else {
      twins[each] = ir.Insert(SelectInst::Create(each->getOperand(0), none, none));
    }
  }
  Value *start = extreme.phi->getIncomingValueForBlock(nest.getLoopPreheader());
  for (Instruction *each : extreme.chain) {
    Instruction *twin = twins[each];
    if (extreme.steps.contains(each))
      twin->setOperand(0, twins[extreme.steps.lookup(each).soFar]);
    else
      for (const Use &use : each->operands())
        if (extreme.holds(use))
          twin->setOperand(use.getOperandNo(), twins[use]);
    // LLVM sinks this out of the nest, or drops it.
    ir.SetInsertPoint(each->getParent()->getTerminator());
    each->replaceUsesWithIf(finished(ir, extreme.steps.front().second, start, twin),
                            [&](const Use &use) { return !nest.contains(cast<Instruction>(use.getUser())); });
  }
}

} // namespace

bool hasExtremes(const Loop &nest) {
  return !extremesIn(nest).empty();
}

void keepExtremesAsBits(const NestCopy &copy) {
  for (const Extreme &extreme : extremesIn(copy.nest()))
    keepAsBits(extreme, copy.nest());
  copy.forgetAnalyses();
}

} // namespace looptune
