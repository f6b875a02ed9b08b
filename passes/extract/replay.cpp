#include "passes/extract/replay.h"

#include "passes/extract/lift.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace looptune {

Expected<std::unique_ptr<Module>> joinNests(std::vector<std::unique_ptr<Module>> nests) {
  LLVMContext &context = nests.front()->getContext();
  IRBuilder<> ir(context);
  FunctionType *nestType =
      FunctionType::get(ir.getVoidTy(), {ir.getPtrTy(), ir.getInt64Ty(), ir.getPtrTy()}, false);
  std::unique_ptr<Module> joined;
  std::vector<std::string> entries;
  for (std::unique_ptr<Module> &nest : nests) {
    const Function *entry = definitionOf(*nest, nestPrefix);
    if (!entry || entry->getFunctionType() != nestType || nest->getNamedValue(replayerSymbol))
      return notLifted();
    entries.push_back(entry->getName().str());
    if (!joined)
      joined = std::move(nest);
    else if (Linker::linkModules(*joined, std::move(nest)))
      return createStringError("the nests cannot be linked into one module");
  }

  Function *replayer = Function::Create(
      FunctionType::get(ir.getVoidTy(), {ir.getInt32Ty(), ir.getPtrTy(), ir.getInt64Ty(), ir.getPtrTy()},
                        false),
      GlobalValue::ExternalLinkage, replayerSymbol, *joined);
  BasicBlock *start = BasicBlock::Create(context, "", replayer);
  BasicBlock *done = BasicBlock::Create(context, "", replayer);
  ir.SetInsertPoint(done);
  ir.CreateRetVoid();
  ir.SetInsertPoint(start);
  SwitchInst *choice = ir.CreateSwitch(replayer->getArg(0), done);
  for (const auto &[index, name] : enumerate(entries)) {
    ir.SetInsertPoint(BasicBlock::Create(context, "", replayer));
    choice->addCase(ir.getInt32(index), ir.GetInsertBlock());
    ir.CreateCall(joined->getFunction(name), {replayer->getArg(1), replayer->getArg(2), replayer->getArg(3)})
        ->setIsNoInline();
    ir.CreateBr(done);
  }
  return joined;
}

} // namespace looptune
