// Carries out a SplitPlan.
#include "passes/transform/emit/emit.h"
#include "passes/transform/emit/loops.h"
#include "passes/transform/emit/tests.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace looptune {
namespace {

using Walk = DependenceTests::Walk;

class Splitter {
public:
  Splitter(const SplitPlan &plan, ScalarEvolution &evolution)
      : plan_(plan), model_(*plan.model), header_(model_.loop->getHeader()),
        latch_(model_.loop->getLoopLatch()), innerLatch_(plan.inner->getLoopLatch()),
        ir_(header_->getContext()), tests_(evolution, *model_.loop->getLoopPreheader()->getTerminator()) {}

  void run() {
    writeTests();
    body_ = header_->splitBasicBlock(header_->getFirstNonPHIIt());
    header_->getTerminator()->eraseFromParent();
    ir_.SetInsertPoint(header_);
    ir_.SetCurrentDebugLocation(latch_->getTerminator()->getDebugLoc());
    done_ = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    PHINode *aheadSoFar = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    Value *turn = ir_.CreateURem(done_, ir_.getInt64(plan_.size));
    BasicBlock *start = newBlock();
    BasicBlock *common = newBlock();
    BasicBlock *resume = newBlock();
    ir_.CreateCondBr(ir_.CreateIsNull(turn), start, resume);
    ir_.SetInsertPoint(start);
    ir_.CreateCondBr(measureGroup(), common, resume);
    BasicBlock *end = writeCommonPart(*common, *resume);

    ir_.SetInsertPoint(resume);
    PHINode *ahead = ir_.CreatePHI(ir_.getInt64Ty(), 3);
    ahead->addIncoming(aheadSoFar, header_);
    ahead->addIncoming(ir_.getInt64(0), start);
    ahead->addIncoming(common_, end);
    Value *next = ir_.CreateNUWAdd(done_, ir_.getInt64(1));
    ir_.CreateBr(body_);
    for (BasicBlock *from : predecessors(header_)) {
      done_->addIncoming(from == latch_ ? next : ir_.getInt64(0), from);
      aheadSoFar->addIncoming(from == latch_ ? ahead : cast<Value>(ir_.getInt64(0)), from);
    }
    latch_->getTerminator()->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));
    skipCommonPart(ahead, turn);
    // What is left of the inner loop is too short to gain from unrolling.
    if (plan_.inner->isInnermost())
      innerLatch_->getTerminator()->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));
  }

private:
  /// They are all written while the analyses still hold. Later calls of the writer only look them up.
  void writeTests() {
    tests_.write(plan_.trips);
    tests_.write(plan_.isValid);
    for (const Carried &induction : model_.inductions)
      tests_.write(induction.step);
    std::vector lines{plan_.repeats};
    for (const SplitPlan::Comparison &test : plan_.comparisons)
      lines.insert(lines.end(), {test.left, test.right});
    for (const SplitPlan::Line &line : lines) {
      tests_.write(line.start);
      tests_.write(line.step);
    }
    for (const SplitPlan::Overtaking &each : plan_.overtakings) {
      tests_.write(each.isAlwaysSafe);
      for (const Walk *walk : {&each.ahead, &each.behind})
        for (const Expression &part :
             std::initializer_list<Expression>{walk->low, walk->end, walk->stride, walk->step, walk->isValid})
          tests_.write(part);
    }
  }

  BasicBlock *newBlock() { return BasicBlock::Create(ir_.getContext(), "", header_->getParent(), body_); }

  /// How often the inner loop repeats in the group's iteration `turn`.
  Value *repeatsIn(Value *turn) {
    return advance(ir_, firstRepeats_, ir_.CreateSExt(tests_.write(plan_.repeats.step), ir_.getInt64Ty()),
                   turn);
  }

  /// Finds the group's size and its common trips. Returns whether those may run ahead.
  Value *measureGroup() {
    constexpr std::int64_t leastCommon = 4;
    count_ = ir_.CreateFreeze(ir_.CreateBinaryIntrinsic(
        Intrinsic::umin, ir_.CreateSub(tests_.write(plan_.trips), done_), ir_.getInt64(plan_.size)));
    firstRepeats_ = ir_.CreateZExt(ir_.CreateFreeze(at(plan_.repeats)), ir_.getInt64Ty());
    common_ = cast<SCEVConstant>(plan_.repeats.step)->getAPInt().isNegative()
                  ? repeatsIn(ir_.CreateSub(count_, ir_.getInt64(1)))
                  : firstRepeats_;
    SmallVector<Value *> conditions{tests_.write(plan_.isValid), ir_.CreateICmpUGT(count_, ir_.getInt64(1)),
                                    ir_.CreateICmpULT(firstRepeats_, ir_.getInt64(mostSplitTrips)),
                                    ir_.CreateICmpSGE(common_, ir_.getInt64(leastCommon))};
    for (const SplitPlan::Comparison &test : plan_.comparisons)
      conditions.push_back(ir_.CreateFreeze(
          ir_.CreateAndReduce(ir_.CreateICmp(test.relation, overGroup(test.left), overGroup(test.right)))));
    for (const SplitPlan::Overtaking &each : plan_.overtakings)
      conditions.push_back(
          ir_.CreateOr(tests_.write(each.isAlwaysSafe), ir_.CreateFreeze(keepsToOneSide(each))));
    return ir_.CreateAnd(conditions);
  }

  /// In the group's first iteration.
  Value *at(const SplitPlan::Line &line) {
    return advance(ir_, tests_.write(line.start), tests_.write(line.step), done_);
  }

  Value *overGroup(const SplitPlan::Line &line) {
    Value *steps = ir_.CreateVectorSplat(plan_.size, tests_.write(line.step));
    return advance(ir_, ir_.CreateVectorSplat(plan_.size, at(line)), steps,
                   ir_.CreateStepVector(FixedVectorType::get(ir_.getInt64Ty(), plan_.size)));
  }

  /// The lowest byte that an access touches in these trips of the inner loop, and the end of the highest.
  std::pair<Value *, Value *> bytesOf(const Walk &walk, Value *turn, Value *firstTrip, Value *lastTrip) {
    Value *moved = ir_.CreateMul(tests_.write(walk.stride), ir_.CreateAdd(done_, turn));
    Value *step = tests_.write(walk.step);
    Value *falls = ir_.CreateIsNeg(step);
    return {advance(ir_, ir_.CreateAdd(tests_.write(walk.low), moved), step,
                    ir_.CreateSelect(falls, lastTrip, firstTrip)),
            advance(ir_, ir_.CreateAdd(tests_.write(walk.end), moved), step,
                    ir_.CreateSelect(falls, firstTrip, lastTrip))};
  }

  /// The distance between the accesses is linear in their two iterations, so it is least and greatest at the
  /// corners of all the pairs in which the one behind is the earlier.
  Value *keepsToOneSide(const SplitPlan::Overtaking &pair) {
    Value *zero = ir_.getInt64(0);
    Value *one = ir_.getInt64(1);
    Value *last = ir_.CreateSub(count_, one);
    SmallVector<Value *> below;
    SmallVector<Value *> above;
    for (const auto &[earlier, later] :
         {std::pair(zero, one), std::pair(zero, last), std::pair(ir_.CreateSub(last, one), last)}) {
      const auto [low, end] = bytesOf(pair.ahead, later, zero, ir_.CreateSub(common_, one));
      const auto [theirLow, theirEnd] = bytesOf(pair.behind, earlier, common_, repeatsIn(earlier));
      below.push_back(ir_.CreateICmpSLE(ir_.CreateSub(end, theirLow), zero));
      above.push_back(ir_.CreateICmpSLE(ir_.CreateSub(theirEnd, low), zero));
    }
    Value *isBelow = ir_.CreateAnd(below);
    Value *isApart = ir_.CreateOr(isBelow, ir_.CreateAnd(above));
    return ir_.CreateAnd({tests_.write(pair.ahead.isValid), tests_.write(pair.behind.isValid), isApart});
  }

  /// Where the value waits for the group's iteration `turn`.
  Value *placeOf(const Instruction &value, Value *turn) {
    AllocaInst *&array = kept_[&value];
    if (!array)
      array = IRBuilder<>(&header_->getParent()->getEntryBlock().front())
                  .CreateAlloca(ArrayType::get(value.getType(), plan_.size));
    return ir_.CreateInBoundsGEP(value.getType(), array, turn);
  }

  /// Copies the way to the inner loop and that loop. Branches that lead elsewhere go to `end`.
  void copyBlocks(ValueToValueMapTy &copies, BasicBlock &end) {
    SmallVector<BasicBlock *> blocks;
    for (BasicBlock *block : concat<BasicBlock *const>(plan_.leadIn, plan_.inner->blocks())) {
      block = block == header_ ? body_ : block;
      copies[block] = blocks.emplace_back(CloneBasicBlock(block, copies, "", header_->getParent()));
    }
    remapInstructionsInBlocks(blocks, copies);
    for (const BranchInst *test : plan_.entryTests) {
      auto *branch = cast<BranchInst>(copies[test]);
      ReplaceInstWithInst(branch, BranchInst::Create(branch->getSuccessor(
                                      is_contained(blocks, branch->getSuccessor(0)) ? 0 : 1)));
    }
    for (BasicBlock *block : blocks) {
      for (BasicBlock *target : successors(block))
        if (!is_contained(blocks, target))
          block->getTerminator()->replaceSuccessorWith(target, &end);
      for (Instruction &each : make_early_inc_range(*block))
        if (isAssumeLikeIntrinsic(&each))
          each.eraseFromParent();
        else
          copyMetadata(model_.declaresScopes, each, each);
    }
  }

  /// Returns the latch of the loop over the group.
  BasicBlock *writeCommonPart(BasicBlock &first, BasicBlock &after) {
    BasicBlock *before = ir_.GetInsertBlock();
    BasicBlock *end = newBlock();
    const DebugLoc location = ir_.getCurrentDebugLocation();
    ir_.SetInsertPoint(&first);
    PHINode *turn = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    ValueToValueMapTy copies;
    for (const Carried &induction : model_.inductions)
      copies[induction.phi] = advance(ir_, induction.phi, tests_.write(induction.step), turn);
    copyBlocks(copies, *end);
    ir_.CreateBr(cast<BasicBlock>(copies[body_]));
    for (const Instruction *load : plan_.keptLoads) {
      ir_.SetInsertPoint(cast<Instruction>(copies[load])->getNextNode());
      ir_.CreateStore(copies[load], placeOf(*load, turn));
    }

    auto *innerHeader = cast<BasicBlock>(copies[plan_.inner->getHeader()]);
    auto *innerLatch = cast<BasicBlock>(copies[innerLatch_]);
    BasicBlock *keep = newBlock();
    ir_.SetInsertPoint(&innerHeader->front());
    PHINode *trip = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    closeLoop(*trip, common_, *cast<BasicBlock>(copies[innerEntry()]), *innerLatch, *keep, *innerLatch_);
    ir_.SetInsertPoint(keep);
    for (const auto &[phi, step] : plan_.carried)
      if (!step)
        ir_.CreateStore(cast<PHINode>(copies[phi])->getIncomingValueForBlock(innerLatch),
                        placeOf(*phi, turn));
    ir_.CreateBr(end);
    closeLoop(*turn, count_, *before, *end, after, *latch_);
    ir_.SetCurrentDebugLocation(location);
    return end;
  }

  [[nodiscard]] BasicBlock *innerEntry() const {
    return *find_if(predecessors(plan_.inner->getHeader()),
                    [&](BasicBlock *each) { return each != innerLatch_; });
  }

  /// Makes `latch` repeat the counter's loop for `count` trips. The loop gets the metadata of `model`.
  void closeLoop(PHINode &counter, Value *count, BasicBlock &before, BasicBlock &latch, BasicBlock &after,
                 const BasicBlock &model) {
    if (Instruction *old = latch.getTerminator())
      old->eraseFromParent();
    ir_.SetInsertPoint(&latch);
    ir_.SetCurrentDebugLocation(model.getTerminator()->getDebugLoc());
    Value *next = ir_.CreateAdd(&counter, ir_.getInt64(1), "", true, true);
    counter.addIncoming(ir_.getInt64(0), &before);
    counter.addIncoming(next, &latch);
    copyMetadata(model_.declaresScopes, *model.getTerminator(),
                 *ir_.CreateCondBr(ir_.CreateICmpEQ(next, count), &after, counter.getParent()));
  }

  /// The original takes the same way to its inner loop again, with the values that were loaded ahead and
  /// without its stores, and enters that loop after `ahead` trips.
  void skipCommonPart(Value *ahead, Value *turn) {
    ir_.SetInsertPoint(&body_->front());
    Value *isWhole = ir_.CreateIsNull(ahead);
    const auto unlessKept = [&](const Instruction &kept, Value *fresh) {
      return ir_.CreateSelect(isWhole, fresh, ir_.CreateLoad(kept.getType(), placeOf(kept, turn)));
    };
    BasicBlock *entry = innerEntry();
    ir_.SetInsertPoint(entry->getTerminator());
    for (const auto &[phi, step] : plan_.carried) {
      Value *start = phi->getIncomingValueForBlock(entry);
      phi->setIncomingValueForBlock(entry, step ? advance(ir_, start, step, ahead) : unlessKept(*phi, start));
    }
    for (Instruction *load : plan_.keptLoads) {
      load->dropUBImplyingAttrsAndMetadata();
      ir_.SetInsertPoint(load->getNextNode());
      Value *chosen = unlessKept(*load, load);
      load->replaceUsesWithIf(chosen, [&](const Use &use) { return use.getUser() != chosen; });
    }
    const auto stores =
        to_vector(make_filter_range(make_first_range(model_.accesses), [&](Instruction *each) {
          return !isa<LoadInst>(each) &&
                 (each->getParent() == body_ || plan_.leadIn.contains(each->getParent()));
        }));
    for (Instruction *store : stores)
      store->moveBefore(SplitBlockAndInsertIfThen(isWhole, store, false)->getIterator());
  }

  const SplitPlan &plan_;
  const NestModel &model_;
  BasicBlock *header_;
  BasicBlock *latch_;
  BasicBlock *innerLatch_;
  /// All of the header but its phis.
  BasicBlock *body_ = nullptr;
  IRBuilder<> ir_;
  TestWriter tests_;
  /// The iterations before this one, and those of its group.
  PHINode *done_ = nullptr;
  Value *count_ = nullptr;
  Value *firstRepeats_ = nullptr;
  /// The trips of the inner loop that run ahead.
  Value *common_ = nullptr;
  DenseMap<const Instruction *, AllocaInst *> kept_;
};

} // namespace

void emit(const SplitPlan &plan, FunctionAnalysisManager &analyses) {
  Splitter(plan, analyses.getResult<ScalarEvolutionAnalysis>(*plan.inner->getHeader()->getParent())).run();
}

} // namespace looptune
