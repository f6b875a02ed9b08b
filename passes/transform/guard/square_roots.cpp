// sqrt differs from the CPU's instruction only in that a negative argument sets errno. So the copy uses the
// instruction, notes whether any argument was negative, and if so has the library take one such root at the
// end.
#include "passes/calls/resolver.h"
#include "passes/transform/guard/steps.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {

std::vector<CallInst *> squareRootsIn(const Loop &nest) {
  std::vector<CallInst *> roots;
  for (BasicBlock *block : nest.blocks())
    for (Instruction &instruction : *block)
      if (resolveCall(instruction).function == MathFunction::Sqrt)
        roots.push_back(cast<CallInst>(&instruction));
  return roots;
}

Obstacle obstacleToLateErrno(const NestCopy &copy) {
  const std::vector<CallInst *> roots = squareRootsIn(copy.nest());
  for (BasicBlock *block : copy.nest().blocks())
    for (const Instruction &other : *block) {
      if (roots.empty() || !other.mayReadOrWriteMemory() || isAssumeLikeIntrinsic(&other) ||
          is_contained(roots, &other))
        continue;
      if (isa<CallBase>(other))
        return cause::otherErrnoCall;
      const MemoryLocation place =
          MemoryLocation::getBeforeOrAfter(getLoadStorePointerOperand(&other), other.getAAMetadata());
      if (any_of(roots, [&](CallInst *root) {
            return isModOrRefSet(copy.get<AAManager>().getModRefInfo(root, place));
          }))
        return cause::arrayHoldsErrno;
    }
  return {};
}

void setErrnoLate(const NestCopy &copy) {
  const std::vector<CallInst *> roots = squareRootsIn(copy.nest());
  if (roots.empty())
    return;
  SmallVector<BasicBlock *> exits;
  copy.nest().getUniqueExitBlocks(exits);
  // A mask as wide as the lanes takes one instruction to accumulate.
  IRBuilder<> ir(&copy.function().getEntryBlock().front());
  Type *mask = ir.getIntNTy(roots[0]->getType()->getScalarSizeInBits());
  Value *negatives = ir.CreateAlloca(mask);
  ir.CreateStore(Constant::getNullValue(mask), negatives);
  for (BasicBlock *exit : exits) {
    // The exit may be a failed assertion, whose handler can read errno.
    Instruction *first = &*exit->getFirstInsertionPt();
    ir.SetInsertPoint(first);
    Value *any = ir.CreateIsNotNull(ir.CreateLoad(mask, negatives));
    ir.SetInsertPoint(SplitBlockAndInsertIfThen(any, first, false,
                                                MDBuilder(ir.getContext()).createUnlikelyBranchWeights()));
    Instruction *failing = ir.Insert(roots[0]->clone());
    failing->setOperand(0, ConstantFP::get(failing->getType(), -1.0));
    failing->setDebugLoc(roots[0]->getDebugLoc());
    failing->dropUnknownNonDebugMetadata();
  }
  for (CallInst *root : roots) {
    ir.SetInsertPoint(root);
    Value *argument = root->getArgOperand(0);
    Value *negative =
        ir.CreateSExt(ir.CreateFCmpOLT(argument, ConstantFP::getZero(argument->getType())), mask);
    ir.CreateStore(ir.CreateOr(ir.CreateLoad(mask, negatives), negative), negatives);
    root->replaceAllUsesWith(ir.CreateUnaryIntrinsic(Intrinsic::sqrt, argument, root));
    root->eraseFromParent();
  }
  copy.forgetAnalyses();
}

} // namespace looptune
