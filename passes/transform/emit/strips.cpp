// Carries out a BandPlan: the copies of the nest, and the loops over strips.
#include "passes/hint/settings.h"
#include "passes/ir/attach.h"
#include "passes/ir/metadata.h"
#include "passes/transform/emit/emit.h"
#include "passes/transform/emit/loops.h"
#include "passes/transform/emit/tests.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {
namespace {

class StripMiner {
public:
  explicit StripMiner(const BandPlan &plan)
      : plan_(plan), nest_(*plan.band.front().loop), function_(*nest_.getHeader()->getParent()),
        entry_(nest_.getLoopPreheader()), exit_(nest_.getExitBlock()), ir_(function_.getContext()) {}

  void run(ScalarEvolution &evolution) {
    Value *isSafe = writeTests(evolution);
    FoldSingleEntryPHINodes(exit_);
    // Such scopes hold within one iteration, and iterations are about to mingle.
    for (BasicBlock *block : nest_.blocks())
      for (Instruction &instruction : *block)
        if (plan_.declaresScopes)
          instruction.eraseMetadataIf([](unsigned kind, const MDNode *) {
            return kind == LLVMContext::MD_alias_scope || kind == LLVMContext::MD_noalias;
          });
    BasicBlock *plain = addCopy(nullptr, exit_);
    for (const auto &[branch, condition] : plan_.settled)
      branch->setCondition(ir_.getInt1(condition));
    BasicBlock *middle = newBlock();
    BasicBlock *first = addCopy(&plan_.before, middle);
    BasicBlock *last = addCopy(&plan_.after, exit_);
    addMiddle(middle, last);
    ReplaceInstWithInst(entry_->getTerminator(), BranchInst::Create(first, plain, isSafe));
    EliminateUnreachableBlocks(function_);

    const DominatorTree dominators(function_);
    for (const LoopInfo loops(dominators); Loop *loop : loops.getLoopsInPreorder())
      if (unhinted_.contains(loop->getHeader())) {
        leaveUnhinted(*loop);
        if (interchangedNext_.contains(loop->getHeader()))
          attachHint(*loop, insideGuards(toHint({.interchange = true})));
      } else if (loop->getHeader() == movedOut_) {
        // What the source says of an inner loop is not true of an outer one, or cannot be done to it.
        removeProperties(*loop, [](std::string_view key) {
          return key.starts_with("llvm.loop.") && !key.starts_with("llvm.loop.unroll.");
        });
      }
  }

private:
  Value *writeTests(ScalarEvolution &evolution) {
    TestWriter tests(evolution, *entry_->getTerminator());
    for (const BandPlan::Member &member : plan_.band) {
      trips_[&member] = tests.write(member.trips);
      for (const Carried &induction : member.inductions)
        steps_[induction.phi] = tests.write(induction.step);
    }
    return tests.write(plan_.isSafe);
  }

  BasicBlock *newBlock() { return BasicBlock::Create(ir_.getContext(), "", &function_, exit_); }

  /// Returns where the copy starts. Without a part it is the whole nest.
  BasicBlock *addCopy(const Part *part, BasicBlock *next) {
    if (part && part->needed.empty())
      return next;
    ValueToValueMapTy copies;
    BasicBlock *start = newBlock();
    copies[entry_] = start;
    copies[exit_] = next;
    SmallVector<BasicBlock *> blocks;
    for (const BasicBlock *block : nest_.blocks())
      copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", &function_));
    remapInstructionsInBlocks(blocks, copies);
    BranchInst::Create(cast<BasicBlock>(copies[nest_.getHeader()]), start);
    for (const Loop *loop : nest_.getLoopsInPreorder())
      if (!part || is_contained(map_range(plan_.band, std::mem_fn(&BandPlan::Member::loop)), loop))
        unhinted_.insert(copies[loop->getHeader()]);
    if (part && any_of(plan_.siblings, [&](const Loop *each) {
          return part->needed.contains(each->getLoopLatch()->getTerminator());
        }))
      interchangedNext_.insert(copies[nest_.getHeader()]);
    if (part)
      cutDownTo(*part, nest_.getBlocks(), [&](Value *value) -> Value * { return copies[value]; });
    return start;
  }

  void addMiddle(BasicBlock *start, BasicBlock *next) {
    SmallVector<std::pair<BasicBlock *, BranchInst *>> ends;
    for (const BandPlan::Member &member : plan_.band)
      ends.emplace_back(member.loop->getLoopPreheader(),
                        cast<BranchInst>(member.loop->getLoopLatch()->getTerminator()));
    cutDownTo(plan_.middle, nest_.getBlocks(), std::identity());
    for (const auto &[member, end] : zip(plan_.band, ends)) {
      ir_.SetInsertPoint(start);
      ir_.SetCurrentDebugLocation(end.second->getDebugLoc());
      Value *first = ir_.getInt64(0);
      Value *count = trips_[&member];
      if (member.strip > 0) {
        first = openStrips(member, *end.second, next);
        count = ir_.CreateBinaryIntrinsic(Intrinsic::umin, ir_.CreateNUWSub(trips_[&member], first),
                                          ir_.getInt64(member.strip));
      }
      start = ir_.GetInsertBlock();
      recount(member, *end.first, *end.second, first, count);
    }
    ir_.SetInsertPoint(start);
    ir_.CreateBr(nest_.getHeader());
    nest_.getHeader()->replacePhiUsesWith(entry_, start);
    ends.front().second->getParent()->getTerminator()->replaceSuccessorWith(exit_, next);
    // A loop of one iteration is none.
    if (plan_.band.back().strip == 1) {
      BranchInst *branch = ends.back().second;
      branch->getSuccessor(1)->removePredecessor(branch->getParent());
      ReplaceInstWithInst(branch, BranchInst::Create(branch->getSuccessor(0)));
    }
  }

  /// Returns the number of the strip's first iteration. `next` becomes the block that ends a strip.
  Value *openStrips(const BandPlan::Member &member, const BranchInst &latch, BasicBlock *&next) {
    BasicBlock *before = ir_.GetInsertBlock();
    BasicBlock *header = newBlock();
    ir_.CreateBr(header);
    movedOut_ = member.strip == 1 ? header : nullptr;
    ir_.SetInsertPoint(header);
    PHINode *first = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    BasicBlock *end = newBlock();
    ir_.SetInsertPoint(end);
    Value *following = ir_.CreateAdd(first, ir_.getInt64(member.strip), "", true, true);
    first->addIncoming(ir_.getInt64(0), before);
    first->addIncoming(following, end);
    // An interchanged loop takes its hints along.
    ir_.CreateCondBr(member.strip == 1 ? ir_.CreateICmpNE(following, trips_[&member])
                                       : ir_.CreateICmpULT(following, trips_[&member]),
                     header, std::exchange(next, end))
        ->setMetadata(LLVMContext::MD_loop, member.strip == 1 ? latch.getMetadata(LLVMContext::MD_loop)
                                                              : untouchedLoopId(ir_.getContext()));
    ir_.SetInsertPoint(header);
    return first;
  }

  /// Lets the loop run `count` iterations, from the one with the number `first`.
  void recount(const BandPlan::Member &member, BasicBlock &preheader, BranchInst &latch, Value *first,
               Value *count) {
    BasicBlock *header = member.loop->getHeader();
    ir_.SetInsertPoint(header->begin());
    PHINode *done = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    ir_.SetInsertPoint(header->getFirstNonPHIIt());
    Value *number = ir_.CreateAdd(first, done, "", true, true);
    if (member.isReversed)
      number = ir_.CreateSub(ir_.CreateSub(trips_[&member], ir_.getInt64(1)), number);
    SmallVector<PHINode *> replaced;
    for (PHINode *phi : map_range(member.inductions, std::mem_fn(&Carried::phi)))
      if (plan_.middle.needed.contains(phi)) {
        phi->replaceAllUsesWith(advance(ir_, phi->getIncomingValueForBlock(&preheader), steps_[phi], number));
        replaced.push_back(phi);
      }
    for (PHINode *phi : replaced)
      phi->eraseFromParent();
    ir_.SetInsertPoint(&latch);
    Value *following = ir_.CreateAdd(done, ir_.getInt64(1), "", true, true);
    done->addIncoming(ir_.getInt64(0), &preheader);
    done->addIncoming(following, latch.getParent());
    if (latch.getSuccessor(0) == header)
      latch.swapSuccessors();
    latch.setCondition(ir_.CreateICmpEQ(following, count));
  }

  const BandPlan &plan_;
  Loop &nest_;
  Function &function_;
  BasicBlock *entry_;
  BasicBlock *exit_;
  IRBuilder<> ir_;
  DenseMap<const BandPlan::Member *, Value *> trips_;
  DenseMap<const PHINode *, Value *> steps_;
  /// The headers of the copies of loops that are not to have their nest hints.
  SmallPtrSet<const Value *, 16> unhinted_;
  SmallPtrSet<const Value *, 2> interchangedNext_;
  /// The header of the loop that an interchange has moved outside.
  const BasicBlock *movedOut_ = nullptr;
};

} // namespace

void emit(const BandPlan &plan, FunctionAnalysisManager &analyses) {
  StripMiner(plan).run(
      analyses.getResult<ScalarEvolutionAnalysis>(*plan.band.front().loop->getHeader()->getParent()));
}

} // namespace looptune
