#include "passes/extract/callees.h"

#include "passes/calls/calls.h"
#include "passes/extract/lending.h"
#include "passes/transform/outline.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

using Targets = std::vector<std::pair<Function *, Function *>>;

/// Whether a hint can spell the name.
bool isWord(StringRef name) {
  return all_of(name, [](char letter) { return isAlnum(letter) || letter == '_'; });
}

/// Recorded pointers hold the program's addresses, where a replay has no code. So a dispatcher compares the
/// pointer with each target's address, and calls the copy. Its last resort, the indirect call, keeps it
/// opaque to LLVM.
Function *dispatcherFor(const CallInst &call, const Targets &targets, StringRef name) {
  IRBuilder<> ir(call.getContext());
  SmallVector<Type *> types{ir.getPtrTy()};
  append_range(types, call.getFunctionType()->params());
  Function *dispatcher =
      Function::Create(FunctionType::get(call.getType(), types, false), GlobalValue::InternalLinkage,
                       "looptune.dispatch", targets[0].second->getParent());
  copyCodeAttributes(*call.getFunction(), *dispatcher);
  dispatcher->addFnAttr(dispatcherAttribute, name);
  const SmallVector<Value *> arguments(make_pointer_range(drop_begin(dispatcher->args())));
  const auto returnFrom = [&](BasicBlock *block, Value *callee) {
    ir.SetInsertPoint(block);
    CallInst *made = ir.CreateCall(call.getFunctionType(), callee, arguments);
    made->setAttributes(call.getAttributes().removeFnAttributes(ir.getContext()));
    made->getType()->isVoidTy() ? ir.CreateRetVoid() : ir.CreateRet(made);
  };
  BasicBlock *next = BasicBlock::Create(ir.getContext(), "", dispatcher);
  for (const auto &[address, body] : targets) {
    BasicBlock *known = BasicBlock::Create(ir.getContext(), "", dispatcher);
    ir.SetInsertPoint(next);
    next = BasicBlock::Create(ir.getContext(), "", dispatcher);
    ir.CreateCondBr(ir.CreateICmpEQ(dispatcher->getArg(0), address), known, next);
    returnFrom(known, body);
  }
  returnFrom(next, dispatcher->getArg(0));
  return dispatcher;
}

} // namespace

Callees::Callees(const Loop &nest, ArrayRef<std::string> symbols) {
  constexpr unsigned mostInstructions = 4000;
  const Function &owner = *nest.getHeader()->getParent();
  unsigned instructions = 0;
  const auto take = [&](StringRef symbol) {
    const Function *body = bodyOf(*owner.getParent(), symbol);
    if (body && !bodies.contains(body) && !body->isInterposable() && !body->isVarArg() && body != &owner &&
        none_of(*body, [](const BasicBlock &each) { return each.hasAddressTaken(); }) &&
        instructions + body->getInstructionCount() <= mostInstructions) {
      instructions += body->getInstructionCount();
      bodies.insert(body);
    }
    return bodies.contains(body) ? body : nullptr;
  };
  const auto scan = [&](const BasicBlock &block) {
    for (const Instruction &instruction : block)
      if (const auto *call = dyn_cast<CallBase>(&instruction);
          call && call->getCalledFunction() && !call->doesNotReturn())
        take(call->getCalledFunction()->getName());
  };
  for (const BasicBlock *block : nest.blocks())
    scan(*block);
  for (const std::string &symbol : symbols)
    if (const Function *address = owner.getParent()->getFunction(symbol); address && take(symbol))
      targets.emplace_back(address, take(symbol));
  for (std::size_t next = 0; next < bodies.size(); ++next)
    for_each(*bodies[next], scan);
}

void Callees::connect(Module &lifted, ValueToValueMapTy &copies) const {
  std::vector<CallInst *> calls;
  for (Function &function : lifted)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallInst>(&instruction); call && !call->isMustTailCall())
        calls.push_back(call);
  for (CallInst *call : calls) {
    if (const Function *callee = call->getCalledFunction())
      if (Function *body = bodyOf(lifted, callee->getName());
          body && body->getFunctionType() == call->getFunctionType())
        call->setCalledFunction(body);
    Targets fitting;
    StringRef name;
    for (const auto &[address, body] : targets)
      if (call->isIndirectCall() && body->getFunctionType() == call->getFunctionType() &&
          body->getCallingConv() == CallingConv::C) {
        fitting.emplace_back(cast<Function>(copies[address]), cast<Function>(copies[body]));
        name = fitting.size() == 1 && isKnownByAddress(*address) && isWord(address->getName())
                   ? address->getName()
                   : "";
      }
    if (fitting.empty())
      continue;
    SmallVector<Value *> arguments{call->getCalledOperand()};
    append_range(arguments, call->args());
    call->replaceAllUsesWith(IRBuilder<>(call).CreateCall(dispatcherFor(*call, fitting, name), arguments));
    call->eraseFromParent();
  }
}

} // namespace looptune
