#include "passes/plugin/trapping.h"

#include "passes/formats/handed_code.h"
#include "support/target/target.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether the block runs in each iteration of its loop, or in each call if it is in none. Failures, which
/// throw or end the program, do not count as conditions.
bool alwaysRuns(const BasicBlock &block, const LoopInfo &loops, const DominatorTree &tree) {
  const Loop *loop = loops.getLoopFor(&block);
  if (!loop)
    return all_of(*block.getParent(), [&](const BasicBlock &each) {
      return !isa<ReturnInst>(each.getTerminator()) || tree.dominates(&block, &each);
    });
  const auto endsIteration = [&](const BasicBlock *from) {
    return any_of(successors(from), [&](const BasicBlock *to) {
      return to == loop->getHeader() || (from != loop->getHeader() && !loop->contains(to) && !to->isEHPad() &&
                                         !isa<UnreachableInst>(to->getTerminator()));
    });
  };
  return all_of(loop->blocks(),
                [&](const BasicBlock *each) { return !endsIteration(each) || tree.dominates(&block, each); });
}

/// A call counts for the arithmetic that it may bring when it is inlined.
bool mayRaise(const Instruction &instruction) {
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return !is_contained({Intrinsic::fabs, Intrinsic::copysign, Intrinsic::is_fpclass},
                         call->getIntrinsicID());
  return isa<BinaryOperator, FPTruncInst, FPToSIInst, FPToUIInst>(instruction);
}

/// Passes the operand through an empty `asm`, above which LLVM cannot move its user.
void pin(Use &operand) {
  Type *type = operand->getType();
  InlineAsm *barrier = InlineAsm::get(FunctionType::get(type, {type}, false), "",
                                      type->isX86_FP80Ty() ? hostTarget.assembly.longDoubleRegister
                                                           : hostTarget.assembly.floatRegister,
                                      true);
  CallInst *call = IRBuilder<>(cast<Instruction>(operand.getUser())).CreateCall(barrier, {operand.get()});
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  operand.set(call);
}

bool canPin(const Use &operand) {
  const Type *type = operand->getType();
  return !isa<Constant>(operand) && (type->isFloatTy() || type->isDoubleTy() || type->isX86_FP80Ty());
}

} // namespace

void pinConditionalArithmetic(Module &module) {
  for (Function &function : module) {
    if (function.isDeclaration() || !function.hasFnAttribute(trappingAttribute))
      continue;
    const DominatorTree tree(function);
    const LoopInfo loops(tree);
    for (BasicBlock &block : function) {
      std::vector<Use *> operands;
      for (Instruction &instruction : block)
        for (Use &operand : instruction.operands())
          if (mayRaise(instruction) && canPin(operand))
            operands.push_back(&operand);
      if (!operands.empty() && !alwaysRuns(block, loops, tree))
        for (Use *operand : operands)
          pin(*operand);
    }
  }
}

} // namespace looptune
