#include "passes/extract/shorten.h"

#include "passes/calls/calls.h"
#include "passes/extract/lift.h"
#include "passes/ir/hide.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace looptune {
namespace {

/// The limit in 32 bits, since Polly is not offered a nest with a wider bound.
Value *boundOf(IRBuilder<> &ir, Value *limit) {
  Value *last = ir.CreateBinaryIntrinsic(Intrinsic::umin, ir.CreateSub(limit, ir.getInt64(1)),
                                         ir.getInt64(INT32_MAX - 1));
  CallInst *bound = hide(ir, ir.CreateAdd(ir.CreateTrunc(last, ir.getInt32Ty()), ir.getInt32(1)));
  bound->setDoesNotAccessMemory();
  bound->addFnAttr(Attribute::WillReturn);
  bound->addFnAttr(Attribute::get(ir.getContext(), limitAttribute));
  bound->addRangeRetAttr(ConstantRange(APInt(32, 1), APInt::getSignedMinValue(32)));
  bound->addRetAttr(Attribute::NoUndef);
  return bound;
}

BranchInst *testIn(BasicBlock &block, const Loop &loop) {
  auto *branch = dyn_cast<BranchInst>(block.getTerminator());
  return branch && branch->isConditional() && loop.isLoopExiting(&block) ? branch : nullptr;
}

/// The test at the loop's end or else at its start, if it has one.
BranchInst *testOf(const Loop &loop) {
  BasicBlock *latch = loop.getLoopLatch();
  if (!latch)
    return nullptr;
  BranchInst *atEnd = testIn(*latch, loop);
  return atEnd ? atEnd : testIn(*loop.getHeader(), loop);
}

/// Counts the loop's iterations. Returns whether the bound is reached, at the end of `block`, which is the
/// loop's latch or its header.
Value *isDone(const Loop &loop, BasicBlock &block, Value *bound) {
  BasicBlock *latch = loop.getLoopLatch();
  IRBuilder<> ir(&loop.getHeader()->front());
  PHINode *count = ir.CreatePHI(ir.getInt32Ty(), 2);
  ir.SetInsertPoint(latch->getTerminator());
  Value *next = ir.CreateAdd(count, ir.getInt32(1), "", true, true);
  for (BasicBlock *from : predecessors(loop.getHeader()))
    count->addIncoming(from == latch ? next : ir.getInt32(0), from);
  ir.SetInsertPoint(block.getTerminator());
  return ir.CreateICmpEQ(&block == latch ? next : count, bound);
}

/// Merging the limit into the loop's own test keeps it at one exit, with a computable trip count.
void addToTest(BranchInst &test, const Loop &loop, Value *bound) {
  Value *done = isDone(loop, *test.getParent(), bound);
  IRBuilder<> ir(&test);
  test.setCondition(loop.contains(test.getSuccessor(0))
                        ? ir.CreateAnd(test.getCondition(), ir.CreateNot(done))
                        : ir.CreateOr(test.getCondition(), done));
}

/// So that a loop's counters are phis.
void promoteVariables(Function &function) {
  SmallVector<AllocaInst *> variables;
  for (Instruction &each : function.getEntryBlock())
    if (auto *variable = dyn_cast<AllocaInst>(&each); variable && isAllocaPromotable(variable))
      variables.push_back(variable);
  DominatorTree dominators(function);
  PromoteMemToReg(variables, dominators);
}

/// What adds the same to a counter in each iteration. Null if the phi is no counter.
Instruction *stepOf(const PHINode &phi, const Loop &loop) {
  auto *step = dyn_cast<Instruction>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
  return step &&
                 (isa<GetElementPtrInst>(step) ||
                  is_contained({Instruction::Add, Instruction::Sub}, step->getOpcode())) &&
                 step->getOperand(0) == &phi &&
                 all_of(drop_begin(step->operand_values()),
                        [&](const Value *each) { return loop.isLoopInvariant(each); })
             ? step
             : nullptr;
}

bool canSkip(const Loop &loop) {
  return loop.getLoopPredecessor() && testIn(*loop.getHeader(), loop) &&
         none_of(*loop.getHeader(), [](const Instruction &each) {
           return each.mayHaveSideEffects() && !each.isLifetimeStartOrEnd();
         });
}

/// Puts a loop of only the test and the counters' steps before this one, which runs `bound - 1` times at
/// most.
void addSkip(const Loop &loop, Value *bound) {
  BasicBlock *header = loop.getHeader();
  BasicBlock *before = loop.getLoopPredecessor();
  const bool staysIfTrue = loop.contains(header->getTerminator()->getSuccessor(0));
  ValueToValueMapTy copies;
  BasicBlock *test = CloneBasicBlock(header, copies, "", header->getParent());
  BasicBlock *step = BasicBlock::Create(header->getContext(), "", header->getParent());
  copies[loop.getLoopLatch()] = step;
  remapInstructionsInBlocks({test}, copies);
  IRBuilder<> ir(BranchInst::Create(test, step));
  before->getTerminator()->replaceSuccessorWith(header, test);
  for (PHINode &phi : header->phis()) {
    auto *copy = cast<PHINode>(copies[&phi]);
    Instruction *next = copy;
    if (const Instruction *own = stepOf(phi, loop)) {
      next = ir.Insert(own->clone());
      next->setOperand(0, copy);
    }
    copy->setIncomingValueForBlock(step, next);
    phi.setIncomingValueForBlock(before, copy);
  }
  header->replacePhiUsesWith(before, test);

  ir.SetInsertPoint(&test->front());
  PHINode *count = ir.CreatePHI(ir.getInt32Ty(), 2);
  count->addIncoming(ir.getInt32(1), before);
  ir.SetInsertPoint(step->getTerminator());
  count->addIncoming(ir.CreateAdd(count, ir.getInt32(1), "", true, true), step);
  auto *branch = cast<BranchInst>(test->getTerminator());
  ir.SetInsertPoint(branch);
  Value *stays = staysIfTrue ? branch->getCondition() : ir.CreateNot(branch->getCondition());
  ir.CreateCondBr(ir.CreateAnd(stays, ir.CreateICmpNE(count, bound)), step, header);
  branch->eraseFromParent();
}

} // namespace

Error shortenLifted(Module &lifted) {
  Function *body = definitionOf(lifted, bodyPrefix);
  if (!body || body->arg_size() < 2)
    return notLifted();
  const LoopInfo loops{DominatorTree(*body)};
  Loop *loop = loops.getTopLevelLoops().size() == 1 ? *loops.begin() : nullptr;
  Value *limit = body->getArg(body->arg_size() - 2);
  if (!loop || !loop->getLoopLatch() || !limit->getType()->isIntegerTy(64))
    return notLifted();

  IRBuilder<> ir(body->getEntryBlock().getTerminator());
  Value *bound = boundOf(ir, limit);
  BasicBlock *header = loop->getHeader();
  BasicBlock *latch = loop->getLoopLatch();
  if (BranchInst *test = testIn(*latch, *loop)) {
    addToTest(*test, *loop, bound);
    return Error::success();
  }
  Value *done = isDone(*loop, *latch, bound);
  Instruction *back = latch->getTerminator();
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

std::set<LoopKey> loopsWithoutTest(Module &kernel) {
  std::set<LoopKey> keys;
  for (Function &function : kernel)
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      if (!testOf(loop))
        keys.insert(key);
    });
  return keys;
}

void shortenLoops(Module &kernel, ArrayRef<LoopKey> keys, bool skipping) {
  for (Function &function : kernel)
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey key) {
      const auto *found = find(keys, key);
      BranchInst *test = testOf(loop);
      if (found == keys.end() || !test)
        return;
      IRBuilder<> ir(function.getEntryBlock().getTerminator());
      const auto fromHost = [&](const char *symbol) {
        Value *array = kernel.getOrInsertGlobal(symbol, ArrayType::get(ir.getInt64Ty(), keys.size()));
        return ir.CreateLoad(ir.getInt64Ty(),
                             ir.CreateConstGEP1_64(ir.getInt64Ty(), array, found - keys.begin()));
      };
      Value *bound = boundOf(ir, fromHost(limitsSymbol));
      if (skipping)
        promoteVariables(function);
      if (skipping && canSkip(loop))
        addSkip(loop, boundOf(ir, ir.CreateAdd(fromHost(skipsSymbol), ir.getInt64(1))));
      addToTest(*test, loop, bound);
    });
}

} // namespace looptune
