#include "passes/calls/resolver.h"
#include "passes/summary/reasons.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DataLayout.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

Intrinsic::ID intrinsicOf(const Instruction &instruction) {
  const auto *call = dyn_cast<IntrinsicInst>(&instruction);
  return call ? call->getIntrinsicID() : Intrinsic::not_intrinsic;
}

unsigned operationsIn(const Instruction &instruction) {
  if (is_contained({Intrinsic::fmuladd, Intrinsic::fma}, intrinsicOf(instruction)))
    return 2;
  return is_contained({Instruction::FAdd, Instruction::FSub, Instruction::FMul}, instruction.getOpcode()) ? 1
                                                                                                          : 0;
}

/// A square root takes the same unit as a division, and for longer.
bool divides(const Instruction &instruction) {
  return instruction.getOpcode() == Instruction::FDiv || intrinsicOf(instruction) == Intrinsic::sqrt ||
         resolveCall(instruction).function == MathFunction::Sqrt;
}

} // namespace

IterationWork::IterationWork(const Loop &loop, FunctionAnalysisManager &analyses) {
  Function &function = *loop.getHeader()->getParent();
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
  const DominatorTree &dominators = analyses.getResult<DominatorTreeAnalysis>(function);
  for (const BasicBlock *block : loop.blocks()) {
    if (loops.getLoopFor(block) != &loop || !loop.getLoopLatch() ||
        !dominators.dominates(block, loop.getLoopLatch()))
      continue;
    for (const Instruction &each : *block) {
      if (isa<LoadInst, StoreInst>(each))
        bytes += static_cast<double>(
            each.getDataLayout().getTypeStoreSize(getLoadStoreType(&each)).getKnownMinValue());
      const Type *element = each.getType()->getScalarType();
      if (!element->isFloatTy() && !element->isDoubleTy())
        continue;
      const auto *vector = dyn_cast<FixedVectorType>(each.getType());
      const unsigned lanes = vector ? vector->getNumElements() : 1;
      (element->isFloatTy() ? floatOperations : doubleOperations) += lanes * operationsIn(each);
      (element->isFloatTy() ? floatDivisions : doubleDivisions) += divides(each) ? lanes : 0;
    }
  }
}

} // namespace looptune
