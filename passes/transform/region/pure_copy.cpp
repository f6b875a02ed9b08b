#include "passes/transform/region/pure_copy.h"

#include "passes/calls/calls.h"
#include "passes/exactness/float_flags.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolution.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>

using namespace llvm;

namespace looptune {

bool onlyComputesResults(const Loop &nest, ScalarEvolution &evolution) {
  const auto hasEffect = [](const Instruction &each) {
    return each.mayHaveSideEffects() && !isAssumeLikeIntrinsic(&each);
  };
  const auto ends = [&](const Loop *loop) {
    return isMustProgress(loop) ||
           !isa<SCEVCouldNotCompute>(evolution.getConstantMaxBackedgeTakenCount(loop));
  };
  return hasRaisingOperation(nest) && !hasAssertion(nest) && all_of(nest.getLoopsInPreorder(), ends) &&
         none_of(nest.blocks(), [&](const BasicBlock *block) { return any_of(*block, hasEffect); });
}

void returnResultsByValue(CallInst &call, unsigned results) {
  Function &old = *call.getCalledFunction();
  const unsigned inputs = old.arg_size() - results;
  SmallVector<Type *> returned{old.getReturnType()};
  for (Value *slot : drop_begin(call.args(), inputs))
    returned.push_back(cast<AllocaInst>(slot)->getAllocatedType());
  StructType *all = StructType::get(call.getContext(), returned);
  Function *pure =
      Function::Create(FunctionType::get(all, old.getFunctionType()->params().take_front(inputs), false),
                       old.getLinkage(), "", old.getParent());
  pure->copyAttributesFrom(&old);
  SmallVector<AttributeSet> facts;
  for (unsigned index = 0; index < inputs; ++index)
    facts.push_back(old.getAttributes().getParamAttrs(index));
  pure->setAttributes(AttributeList::get(call.getContext(), old.getAttributes().getFnAttrs(), {}, facts));
  pure->setOnlyReadsMemory();
  pure->setWillReturn();
  pure->takeName(&old);
  pure->setSubprogram(old.getSubprogram());
  old.setSubprogram(nullptr);
  pure->splice(pure->end(), &old);

  IRBuilder<> ir(&pure->getEntryBlock(), pure->getEntryBlock().begin());
  SmallVector<Value *> arguments(make_pointer_range(pure->args()));
  for (Type *type : drop_begin(returned))
    arguments.push_back(ir.CreateAlloca(type));
  for (const auto &[before, now] : zip(old.args(), arguments))
    before.replaceAllUsesWith(now);
  for (BasicBlock &block : *pure)
    if (auto *end = dyn_cast<ReturnInst>(block.getTerminator())) {
      ir.SetInsertPoint(end);
      SmallVector<Value *> values{end->getReturnValue()};
      for (const auto &[type, slot] : zip(drop_begin(returned), drop_begin(arguments, inputs)))
        values.push_back(ir.CreateLoad(type, slot));
      ir.CreateAggregateRet(values.data(), values.size());
      end->eraseFromParent();
    }

  ir.SetInsertPoint(&call);
  CallInst *made = ir.CreateCall(pure, SmallVector<Value *>(drop_end(call.args(), results)));
  made->setCallingConv(pure->getCallingConv());
  for (const auto &[index, slot] : enumerate(drop_begin(call.args(), inputs)))
    ir.CreateStore(ir.CreateExtractValue(made, index + 1), slot);
  call.replaceAllUsesWith(ir.CreateExtractValue(made, 0));
  call.eraseFromParent();
}

} // namespace looptune
