#include "passes/transform/nest/assertions.h"

#include "passes/analysis/calls.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace looptune {
namespace {

void fold(BranchInst &branch, unsigned failing, const CallInst &failure) {
  IRBuilder<> ir(&branch);
  SmallVector<Value *> arguments{failing == 0 ? branch.getCondition() : ir.CreateNot(branch.getCondition()),
                                 failure.getCalledFunction()};
  append_range(arguments, failure.args());
  CallInst *call = ir.CreateCall(
      branch.getModule()->getOrInsertFunction(assertionSymbol, FunctionType::get(ir.getVoidTy(), true)),
      arguments);
  call->setDoesNotThrow();
  // What was stored before a failure must stay stored.
  call->setMemoryEffects(MemoryEffects::inaccessibleMemOnly() | MemoryEffects::readOnly());
  branch.setCondition(ir.getInt1(failing != 0));
  ConstantFoldTerminator(branch.getParent());
}

} // namespace

void foldAssertions(Function &function, FunctionAnalysisManager &analyses) {
  std::vector<BasicBlock *> blocks;
  for (const Loop *nest : analyses.getResult<LoopAnalysis>(function))
    if (!nest->isInnermost())
      append_range(blocks, nest->blocks());
  bool changed = false;
  for (BasicBlock *block : blocks)
    if (auto *branch = dyn_cast<BranchInst>(block->getTerminator()); branch && branch->isConditional())
      for (const unsigned side : {0, 1})
        if (const CallInst *failure = failureIn(*branch->getSuccessor(side))) {
          fold(*branch, side, *failure);
          changed = true;
          break;
        }
  if (!changed)
    return;
  removeUnreachableBlocks(function);
  analyses.invalidate(function, PreservedAnalyses::none());
}

void unfoldAssertions(Function &function, FunctionAnalysisManager &analyses) {
  for (Instruction *each :
       to_vector(make_pointer_range(make_filter_range(instructions(function), isAssertion)))) {
    auto *call = cast<CallInst>(each);
    IRBuilder<> ir(SplitBlockAndInsertIfThen(call->getArgOperand(0), call, true,
                                             MDBuilder(function.getContext()).createUnlikelyBranchWeights()));
    ir.CreateCall(cast<Function>(call->getArgOperand(1)), SmallVector<Value *>(drop_begin(call->args(), 2)))
        ->setDoesNotReturn();
    call->eraseFromParent();
    analyses.invalidate(function, PreservedAnalyses::none());
  }
}

} // namespace looptune
