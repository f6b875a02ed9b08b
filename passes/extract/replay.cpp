#include "passes/extract/replay.h"

#include "passes/extract/lift.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Linker/Linker.h>

using namespace llvm;

namespace looptune {
namespace {

Function *definitionOf(Module &module, StringRef prefix) {
  const auto found = find_if(module, [&](const Function &each) {
    return !each.isDeclaration() && each.getName().starts_with(prefix);
  });
  return found == module.end() ? nullptr : &*found;
}

Error notLifted() {
  return createStringError("a nest is not one that this release's compiler plugin lifted");
}

} // namespace

Error shorten(Module &lifted) {
  Function *body = definitionOf(lifted, bodyPrefix);
  if (!body || body->arg_size() < 2)
    return notLifted();
  const LoopInfo loops{DominatorTree(*body)};
  Loop *loop = loops.getTopLevelLoops().size() == 1 ? *loops.begin() : nullptr;
  Value *limit = body->getArg(body->arg_size() - 2);
  if (!loop || !loop->getLoopLatch() || !limit->getType()->isIntegerTy(64))
    return notLifted();

  BasicBlock *header = loop->getHeader();
  BasicBlock *latch = loop->getLoopLatch();
  Instruction *back = latch->getTerminator();
  IRBuilder<> ir(&header->front());
  PHINode *count = ir.CreatePHI(ir.getInt64Ty(), 2);
  ir.SetInsertPoint(back);
  Value *next = ir.CreateAdd(count, ir.getInt64(1));
  for (BasicBlock *from : predecessors(header))
    count->addIncoming(from == latch ? next : ir.getInt64(0), from);
  Value *done = ir.CreateICmpEQ(next, limit);

  // Merging the limit into the latch's own test keeps the loop at one exit, with a computable trip count.
  if (auto *branch = dyn_cast<BranchInst>(back);
      branch && branch->isConditional() && loop->isLoopExiting(latch)) {
    branch->setCondition(branch->getSuccessor(0) == header
                             ? ir.CreateAnd(branch->getCondition(), ir.CreateNot(done))
                             : ir.CreateOr(branch->getCondition(), done));
    return Error::success();
  }
  BasicBlock *test = BasicBlock::Create(body->getContext(), "", body);
  BasicBlock *exit = BasicBlock::Create(body->getContext(), "", body);
  back->replaceSuccessorWith(header, test);
  header->replacePhiUsesWith(latch, test);
  ir.SetInsertPoint(test);
  ir.CreateCondBr(done, exit, header)
      ->setMetadata(LLVMContext::MD_loop, back->getMetadata(LLVMContext::MD_loop));
  back->setMetadata(LLVMContext::MD_loop, nullptr);
  ir.SetInsertPoint(exit);
  ir.CreateRetVoid();
  return Error::success();
}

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
