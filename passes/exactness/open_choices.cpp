#include "passes/exactness/open_choices.h"

#include "passes/exactness/loop_shapes.h"
#include "passes/hint/settings.h"
#include "passes/ir/catalog.h"
#include "passes/ir/features.h"
#include "passes/model/float_order.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/NoFolder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Support/KnownFPClass.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

bool isContractible(const Value &value, ArrayRef<unsigned> opcodes) {
  const auto *operation = dyn_cast<BinaryOperator>(&value);
  return operation && is_contained(opcodes, operation->getOpcode()) && operation->hasAllowContract();
}

/// The classes of zero that the value may be. LLVM's own analysis gives up at a cycle.
FPClassTest zerosOf(Value &value, const DataLayout &layout) {
  FPClassTest zeros = fcNone;
  SmallSetVector<Value *, 8> sources;
  sources.insert(&value);
  for (std::size_t next = 0; next < sources.size(); ++next)
    if (Value *each = sources[next]; isa<PHINode, SelectInst>(each) || isExtreme(*each))
      sources.insert_range(make_filter_range(cast<User>(each)->operand_values(), [](const Value *operand) {
        return operand->getType()->isFPOrFPVectorTy();
      }));
    else
      zeros |= computeKnownFPClass(each, layout, fcZero).KnownFPClasses & fcZero;
  return zeros;
}

bool mayMeetBothZeros(const Instruction &extreme) {
  const FPClassTest first = zerosOf(*extreme.getOperand(0), extreme.getDataLayout());
  return (first & fneg(zerosOf(*extreme.getOperand(1), extreme.getDataLayout()))) != fcNone;
}

/// Whether the loop may be unrolled away, and so let a product on one side of it meet a sum on the other.
bool mayJoinProducts(const Loop &loop) {
  Function &function = *loop.getHeader()->getParent();
  if (!mayFuseIn(function))
    return false;
  LoopShapes shapes(function);
  return shapes.isShort(*shapes.loopOf(loop.getHeader()));
}

bool allOpenIn(const Loop &loop, function_ref<bool(const Instruction &)> holds) {
  std::optional<bool> mayFuse;
  for (const BasicBlock *block : loop.blocks())
    for (const Instruction &each : *block) {
      const bool isFusible = (isSum(each) || isProduct(each)) && !isRelaxed(each);
      if (isFusible && !mayFuse)
        mayFuse = mayFuseIn(*block->getParent());
      if ((isFusible ? mayFuse.value_or(false) : mayTie(each) && !isRelaxed(each)) && !holds(each))
        return false;
    }
  return true;
}

} // namespace

bool isExtreme(const Value &value) {
  const auto *call = dyn_cast<IntrinsicInst>(&value);
  return call && is_contained({Intrinsic::maxnum, Intrinsic::minnum}, call->getIntrinsicID());
}

bool isSum(const Value &value) {
  return isContractible(value, {Instruction::FAdd, Instruction::FSub});
}

bool isProduct(const Value &value) {
  return isContractible(value, {Instruction::FMul});
}

Instruction *productAt(const Instruction &sum, unsigned side) {
  Value *operand = sum.getOperand(side);
  if (isa<UnaryOperator>(operand))
    operand = cast<UnaryOperator>(operand)->getOperand(0);
  return isProduct(*operand) ? cast<Instruction>(operand) : nullptr;
}

bool mayFuseIn(const Function &function) {
  return isFortran(*function.getParent()) && any_of(instructions(function), isProduct) && fuses(function);
}

bool mayTie(const Instruction &instruction) {
  if (!isExtreme(instruction))
    return false;
  // Every inline form gives a constant operand. Other types, and minimal code, call the library.
  const Type *type = instruction.getType()->getScalarType();
  const bool isInline = (type->isFloatTy() || type->isDoubleTy()) && !instruction.getFunction()->hasMinSize();
  return !(isInline && isa<Constant>(instruction.getOperand(1))) && mayMeetBothZeros(instruction);
}

bool mayFoldToOtherZero(const Instruction &instruction) {
  if (!isExtreme(instruction) || !mayMeetBothZeros(instruction))
    return false;
  // The folder takes -0 to be less than +0.
  const bool isMaximum = cast<IntrinsicInst>(instruction).getIntrinsicID() == Intrinsic::maxnum;
  return !(isMaximum ? match(instruction.getOperand(1), m_PosZeroFP())
                     : match(instruction.getOperand(1), m_NegZeroFP()));
}

bool hasOpenChoice(const Loop &loop) {
  return !allOpenIn(loop, [](const Instruction &) { return false; }) || mayJoinProducts(loop);
}

bool isSettled(const Loop &loop, const Ways &ways) {
  const auto isAfar = [&](const Instruction &each) { return ways.lookup(&each) == Way::FusedAfar; };
  return allOpenIn(
             loop,
             [&](const Instruction &each) { return ways.lookup(&each) != Way::Unknown && !isAfar(each); }) &&
         !(any_of(instructions(loop.getHeader()->getParent()), isAfar) && mayJoinProducts(loop));
}

void forEachChangedChoice(Module &module, const PipelineOptions &options,
                          function_ref<bool(const Loop &)> isHinted, function_ref<void(Loop &)> makePlain,
                          function_ref<void(Loop &)> makeHinted, function_ref<void(Loop &)> report) {
  // A copy has no open choice left.
  const auto isAtRisk = [&](const Loop &loop) {
    return isHinted(loop) && !findOptionMDForLoop(&loop, copiedKey) &&
           (hasOpenChoice(loop) || hasOpenChoice(*loop.getOutermostLoop()));
  };
  SetVector<const Function *> functions;
  for (Function &function : module)
    forEachLoop(function, [&](Loop &loop) {
      if (isAtRisk(loop))
        functions.insert(&function);
    });
  const Ways plain = rehearseChoices(functions.getArrayRef(), options, makePlain);
  const Ways hinted = rehearseChoices(functions.getArrayRef(), options, makeHinted);
  const auto staysAlike = [&](const Instruction &each) {
    return plain.lookup(&each) == hinted.lookup(&each);
  };
  for (const Function *function : functions)
    forEachLoop(const_cast<Function &>(*function), [&](Loop &loop) {
      if (isAtRisk(loop) && !(isSettled(loop, plain) &&
                              (mayJoinProducts(loop) ? all_of(instructions(*function), staysAlike)
                                                     : allOpenIn(*loop.getOutermostLoop(), staysAlike))))
        report(loop);
    });
}

void fuse(Instruction &sum, Way way) {
  const unsigned side = way == Way::FusedWithFirst ? 0 : 1;
  const Instruction &product = *productAt(sum, side);
  const bool subtracts = sum.getOpcode() == Instruction::FSub;
  IRBuilder<> ir(&sum);
  Value *factor = product.getOperand(0);
  Value *addend = sum.getOperand(1 - side);
  if (isa<UnaryOperator>(sum.getOperand(side)) != (subtracts && side == 1))
    factor = ir.CreateFNeg(factor);
  if (subtracts && side == 0)
    addend = ir.CreateFNeg(addend);
  sum.replaceAllUsesWith(ir.CreateFMA(factor, product.getOperand(1), addend));
  sum.eraseFromParent();
}

Instruction &spellOutExtreme(Instruction &extreme) {
  IRBuilder<NoFolder> ir(&extreme);
  const bool isMaximum = cast<IntrinsicInst>(extreme).getIntrinsicID() == Intrinsic::maxnum;
  // A tie goes to the holder.
  const bool hasConstant = match(extreme.getOperand(1), m_NonNaN());
  Value *holder = extreme.getOperand(hasConstant ? 1 : 0);
  Value *challenger = extreme.getOperand(hasConstant ? 0 : 1);
  Value *wins = ir.CreateFCmp(isMaximum ? CmpInst::FCMP_OGT : CmpInst::FCMP_OLT, challenger, holder);
  Value *winner = ir.CreateSelect(wins, challenger, holder);
  extreme.replaceAllUsesWith(
      hasConstant ? winner : ir.CreateSelect(ir.CreateFCmpUNO(holder, holder), challenger, winner));
  extreme.eraseFromParent();
  return *cast<Instruction>(wins);
}

} // namespace looptune
