#include "passes/calls/calls.h"

#include "passes/calls/resolver.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

const Function *calleeOf(const Instruction &instruction) {
  const auto *call = dyn_cast<CallInst>(&instruction);
  return call ? call->getCalledFunction() : nullptr;
}

} // namespace

bool callsThroughPointer(const Instruction &instruction) {
  const Function *callee = calleeOf(instruction);
  return callee ? callee->hasFnAttribute(dispatcherAttribute)
                : isa<CallInst, InvokeInst>(instruction) && cast<CallBase>(instruction).isIndirectCall();
}

bool isKnownByAddress(const Function &function) {
  return !function.isDeclarationForLinker() && !function.isInterposable() &&
         (function.isDSOLocal() || function.hasLinkOnceODRLinkage() ||
          // flang does not mark what an executable defines as its own.
          function.getParent()->getPIELevel() != PIELevel::Default);
}

bool callsKnownFunction(const Instruction &instruction) {
  const Function *callee =
      isa<CallInst, InvokeInst>(instruction) ? cast<CallBase>(instruction).getCalledFunction() : nullptr;
  return callee && isKnownByAddress(*callee) && !callsThroughPointer(instruction);
}

CallInst *failureIn(BasicBlock &block) {
  Instruction *first = &*block.getFirstNonPHIIt();
  if (BasicBlock *next = block.getSingleSuccessor(); next && first->isTerminator())
    first = &*next->getFirstNonPHIIt();
  const Function *callee = calleeOf(*first);
  const bool aborts =
      callee && callee->isDeclaration() &&
      is_contained({"__assert_fail", "abort", "_ZSt21__glibcxx_assert_failPKciS0_S0_"}, callee->getName());
  return aborts && all_of(first->operand_values(), IsaPred<Constant>) ? cast<CallInst>(first) : nullptr;
}

bool isHalfOfSincos(const Instruction &call) {
  const auto isOne = [&](const Instruction &each, MathFunction function) {
    return resolveCall(each).function == function && !each.mayWriteToMemory() &&
           each.getOperand(0) == call.getOperand(0);
  };
  return (isOne(call, MathFunction::Sin) || isOne(call, MathFunction::Cos)) &&
         any_of(*call.getParent(), [&](const Instruction &each) {
           return isOne(each, isOne(call, MathFunction::Sin) ? MathFunction::Cos : MathFunction::Sin);
         });
}

Value *writeHalfOfSincos(IRBuilderBase &ir, const Instruction &half, Value *angle) {
  return ir.CreateExtractValue(ir.CreateIntrinsic(Intrinsic::sincos, {angle->getType()}, {angle}),
                               resolveCall(half).function == MathFunction::Sin ? 0 : 1);
}

Value *writeErrnoAddress(IRBuilderBase &ir) {
  CallInst *call =
      ir.CreateCall(ir.GetInsertBlock()->getModule()->getOrInsertFunction("__errno_location", ir.getPtrTy()));
  call->setDoesNotAccessMemory();
  call->setDoesNotThrow();
  call->addFnAttr(Attribute::WillReturn);
  return call;
}

bool hasAssertion(const Loop &loop) {
  SmallVector<BasicBlock *> exits;
  loop.getExitBlocks(exits);
  return any_of(exits, [](BasicBlock *exit) { return failureIn(*exit) != nullptr; });
}

} // namespace looptune
