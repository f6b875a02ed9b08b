#include "passes/transform/guard/probe.h"

#include "support/target/target.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {
namespace {

/// A function that finds the answer, stores it in `cache` and returns it. Threads that race store one value.
Function *probeInto(GlobalVariable &cache, const Function &user, CallingConv::ID convention,
                    function_ref<Value *(IRBuilder<> &)> write) {
  const std::string name = cache.getName().str() + ".find";
  Module &module = *cache.getParent();
  if (Function *known = module.getFunction(name))
    return known;
  IRBuilder<> ir(module.getContext());
  Function *probe =
      Function::Create(FunctionType::get(ir.getInt32Ty(), false), GlobalValue::InternalLinkage, name, module);
  probe->setCallingConv(convention);
  probe->setUWTableKind(user.getUWTableKind());
  for (const auto kind : {Attribute::NoInline, Attribute::Cold, Attribute::NoUnwind, Attribute::WillReturn})
    probe->addFnAttr(kind);
  probe->addFnAttr("target-cpu", hostTarget.baseline);
  ir.SetInsertPoint(BasicBlock::Create(module.getContext(), "", probe));
  Value *found = write(ir);
  ir.CreateStore(found, &cache)->setAtomic(AtomicOrdering::Monotonic);
  ir.CreateRet(found);
  return probe;
}

} // namespace

Value *askOnce(const NestCopy &copy, const std::string &name, CallingConv::ID convention,
               function_ref<Value *(IRBuilder<> &)> write) {
  Function &owner = *copy.original().getHeader()->getParent();
  owner.setMemoryEffects(owner.getMemoryEffects() | MemoryEffects(IRMemLocation::Other, ModRefInfo::ModRef));
  Module &module = *copy.function().getParent();
  IRBuilder<> ir(copy.endOf(NestCopy::Last));
  GlobalVariable *cache = module.getOrInsertGlobal(name, ir.getInt32Ty(), [&] {
    return new GlobalVariable(module, ir.getInt32Ty(), false, GlobalValue::InternalLinkage, ir.getInt32(0),
                              name);
  });
  LoadInst *cached = ir.CreateLoad(ir.getInt32Ty(), cache);
  cached->setAtomic(AtomicOrdering::Monotonic);
  const DebugLoc location = ir.getCurrentDebugLocation();
  ir.SetInsertPoint(SplitBlockAndInsertIfThen(ir.CreateIsNull(cached), copy.endOf(NestCopy::Last), false,
                                              MDBuilder(ir.getContext()).createUnlikelyBranchWeights()));
  ir.SetCurrentDebugLocation(location);
  CallInst *found = ir.CreateCall(probeInto(*cache, copy.function(), convention, write));
  found->setCallingConv(convention);
  ir.SetInsertPoint(copy.endOf(NestCopy::Last));
  PHINode *known = ir.CreatePHI(ir.getInt32Ty(), 2);
  known->addIncoming(cached, cached->getParent());
  known->addIncoming(found, found->getParent());
  copy.forgetAnalyses();
  return known;
}

} // namespace looptune
