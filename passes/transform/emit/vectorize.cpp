// The control flow of a group whose iterations are the lanes of vectors.
//
// The blocks of each loop are written one after another. A branch on which all lanes agree sets a flag, and a
// block whose flag is not set is skipped; LLVM makes ordinary branches of that again. A branch on which they
// may differ narrows a mask instead, and both sides run. An inner loop repeats for as long as any lane stays
// in it.
#include "passes/exactness/float_flags.h"
#include "passes/transform/emit/group.h"
#include "passes/transform/emit/vector_code.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>

using namespace llvm;

namespace looptune {
namespace {

class Vectorizer {
public:
  Vectorizer(IRBuilder<> &ir, const LaneGroup &group)
      : ir_(ir), group_(group), loop_(*group.body.loop), lanes_(group.body.lanes),
        code_(ir, group.body, group.size, group.variables, group.preamble.strides),
        maskType_(FixedVectorType::get(ir.getInt1Ty(), group.size)) {}

  void run() {
    const NestModel &model = group_.model;
    const DebugLoc location = ir_.getCurrentDebugLocation();
    for (const BasicBlock *block : lanes_.order) {
      entries_[block] = {group_.variables.make(ir_.getInt1Ty()), group_.variables.make(maskType_),
                         group_.variables.make(maskType_)};
      for (const PHINode &phi : block->phis())
        incoming_[&phi] = code_.newStorage(phi);
    }
    forget(loop_);
    code_.startGroup();
    if (group_.mask)
      ir_.CreateStore(group_.mask, entries_[loop_.getHeader()].arriving);
    Value *numbers = laneNumbers(ir_, group_.first, group_.size);
    for (const Progression &induction : group_.preamble.inductions) {
      ir_.CreateStore(induction.at(ir_, group_.first), incoming_[induction.phi].scalar);
      ir_.CreateStore(induction.at(ir_, numbers), incoming_[induction.phi].vector);
    }
    for (const auto &[index, delayed] : enumerate(model.delayed)) {
      const std::vector<Value *> values = group_.readDelayed(ir_, index);
      Value *vector = PoisonValue::get(incoming_[delayed.phi].vector->getAllocatedType());
      for (const auto &[lane, value] : enumerate(values))
        vector = ir_.CreateInsertElement(vector, value, lane);
      ir_.CreateStore(values.front(), incoming_[delayed.phi].scalar);
      ir_.CreateStore(vector, incoming_[delayed.phi].vector);
    }
    for (const NestModel::Scan &scan : model.scans)
      writeScan(scan);
    for (const auto &[reduction, parts] : zip(model.reductions, group_.partials))
      ir_.CreateStore(startOf(reduction, code_.load(parts[0])), incoming_[reduction.phi].vector);
    writeBody(loop_);
    ir_.SetCurrentDebugLocation(location);
    for (const auto &[reduction, parts] : zip(model.reductions, group_.partials)) {
      Value *lanes = code_.vectorOf(nextOf(*reduction.phi, loop_));
      if (group_.mask)
        lanes = ir_.CreateSelect(group_.mask, lanes, startOf(reduction, code_.load(parts[0])));
      ir_.CreateStore(
          countsTruths(reduction) ? ir_.CreateAdd(code_.load(parts[0]), ir_.CreateAddReduce(lanes)) : lanes,
          parts[0]);
    }
    writeOrderedWork();
  }

private:
  /// What the edges into a block leave for it.
  struct Entry {
    AllocaInst *reached = nullptr;
    AllocaInst *arriving = nullptr;
    /// The lanes that run it, if it forms a mask of its own.
    AllocaInst *mask = nullptr;
  };

  [[nodiscard]] LaneRecipe::Time timeOf(const Instruction &instruction) const {
    return group_.body.recipes.at(&instruction).time;
  }

  [[nodiscard]] bool isWrittenNow(Instruction &instruction) const {
    return timeOf(instruction) == LaneRecipe::Time::InPlace &&
           (!scan_ || scan_->ahead.contains(&instruction));
  }

  /// What the lanes of a reduction start the group with.
  Value *startOf(const Carried &reduction, Value *partial) {
    if (countsTruths(reduction))
      return Constant::getNullValue(FixedVectorType::get(partial->getType(), group_.size));
    // The body multiplies once more, which makes it once for each iteration of the group.
    return reduction.multiplier == 1
               ? partial
               : ir_.CreateMul(partial,
                               ir_.CreateVectorSplat(
                                   group_.size, weightsOf(reduction, group_.size)->getAggregateElement(0U)));
  }

  /// The lanes moved up by `count`, with the last ones of `below` before them.
  Value *shifted(Value *below, Value *lanes, unsigned count) {
    return ir_.CreateShuffleVector(below, lanes, createSequentialMask(group_.size - count, group_.size, 0));
  }

  /// Runs what the phi's next value needs, with the phi at 0. Of a sum, that gives what each lane adds.
  void writeScan(const NestModel::Scan &scan) {
    const VectorCode::Storage phi = incoming_[scan.phi];
    for (AllocaInst *variable : {phi.scalar, phi.vector})
      ir_.CreateStore(Constant::getNullValue(variable->getAllocatedType()), variable);
    scan_ = &scan;
    writeBody(loop_);
    scan_ = nullptr;
    Value *lanes = code_.vectorOf(nextOf(*scan.phi, loop_));
    forget(loop_);
    AllocaInst *carried = group_.carried.lookup(scan.phi);
    Value *first = code_.load(carried);
    Value *firsts = ir_.CreateVectorSplat(group_.size, first);
    ir_.CreateStore(first, phi.scalar);
    if (scan.cycle.empty()) {
      ir_.CreateStore(shifted(firsts, lanes, 1), phi.vector);
      ir_.CreateStore(ir_.CreateExtractElement(lanes, group_.size - 1), carried);
      return;
    }
    const bool isPointer = first->getType()->isPointerTy();
    const auto plus = [&](Value *start, Value *more) {
      return isPointer ? ir_.CreatePtrAdd(start, more) : ir_.CreateAdd(start, more);
    };
    Value *added = ir_.CreateFreeze(
        isPointer ? ir_.CreatePtrToInt(lanes, FixedVectorType::get(ir_.getInt64Ty(), group_.size)) : lanes);
    Value *sums = added;
    for (unsigned reach = 1; reach < group_.size; reach *= 2)
      sums = ir_.CreateAdd(sums, shifted(Constant::getNullValue(sums->getType()), sums, reach));
    ir_.CreateStore(plus(firsts, ir_.CreateSub(sums, added)), phi.vector);
    // A packed store needs only the first lane, and then the sums are dead.
    const bool packs = any_of(make_second_range(group_.body.recipes),
                              [](const LaneRecipe &each) { return each.form == LaneRecipe::Form::Packed; });
    ir_.CreateStore(plus(first, packs ? ir_.CreateAddReduce(cast<Instruction>(added)->getOperand(0))
                                      : ir_.CreateExtractElement(sums, group_.size - 1)),
                    carried);
  }

  void writeOrderedWork() {
    const Turns &turns = group_.body.turns;
    if (!turns.start) {
      for (unsigned lane = 0; lane < group_.size; ++lane)
        group_.writeTurn(ir_, [&](Value *value) {
          return lanes_.varies(value) ? ir_.CreateExtractElement(code_.vectorOf(value), lane)
                                      : code_.scalarOf(value);
        });
      return;
    }
    Value *working = ir_.CreateVectorSplat(group_.size, ir_.getInt1(turns.blocks.empty()));
    if (group_.mask && turns.blocks.empty())
      working = group_.mask;
    for (const BasicBlock *block : turns.blocks)
      working = ir_.CreateOr(working, maskOf(block));
    code_.forEachLane(working, [&](Value *, VectorCode::LaneReader valueIn) {
      group_.writeTurn(ir_, valueIn, turns.start);
    });
  }

  /// Null if all lanes run the block.
  Value *maskOf(const BasicBlock *block) {
    const BasicBlock *formed = lanes_.masks.lookup(block);
    return formed ? code_.load(entries_[formed].mask) : nullptr;
  }

  void clear(const Entry &entry) {
    ir_.CreateStore(ir_.getFalse(), entry.reached);
    ir_.CreateStore(Constant::getNullValue(maskType_), entry.arriving);
  }

  /// Starts an iteration. Values of the one before are poisoned, or they would stay in registers for nothing.
  void forget(const Loop &loop) {
    const auto poison = [&](VectorCode::Storage storage) {
      for (AllocaInst *variable : {storage.scalar, storage.vector})
        if (variable)
          ir_.CreateStore(PoisonValue::get(variable->getAllocatedType()), variable);
    };
    for (const BasicBlock *block : loop.blocks()) {
      if (block != loop.getHeader())
        clear(entries_[block]);
      for (const Instruction &instruction : *block) {
        if (!instruction.getType()->isVoidTy())
          poison(code_.storageOf(instruction));
        if (isa<PHINode>(instruction) && block != loop.getHeader())
          poison(incoming_[&instruction]);
      }
    }
  }

  void onlyIf(Value *condition, function_ref<void()> write) {
    if (condition == ir_.getTrue())
      return write();
    BasicBlock *inside = newBlock();
    BasicBlock *after = newBlock();
    ir_.CreateCondBr(condition, inside, after);
    ir_.SetInsertPoint(inside);
    write();
    ir_.CreateBr(after);
    ir_.SetInsertPoint(after);
  }

  BasicBlock *newBlock() {
    return BasicBlock::Create(ir_.getContext(), "", group_.preamble.header->getParent(),
                              group_.preamble.header);
  }

  Value *isReached(const BasicBlock *block) {
    while (lanes_.follows.contains(block))
      block = lanes_.follows.at(block);
    return group_.loops.isLoopHeader(block) ? ir_.getTrue() : code_.load(entries_[block].reached);
  }

  void writeBody(const Loop &loop) {
    for (BasicBlock *block : lanes_.order) {
      const Loop *own = group_.loops.getLoopFor(block);
      if (own == &loop)
        writeBlock(*block);
      else if (own->getParentLoop() == &loop && own->getHeader() == block)
        writeLoop(*own);
    }
  }

  /// LLVM may unroll the loop further unless it has row blocks, or does little of the work.
  void describeLatch(const Loop &loop, BranchInst &latch, bool hasBlocks) const {
    copyMetadata(group_.body.declaresScopes, *loop.getLoopLatch()->getTerminator(), latch);
    if (hasBlocks || group_.isForRemainder)
      latch.setMetadata(
          LLVMContext::MD_loop,
          makePostTransformationMetadata(
              latch.getContext(), latch.getMetadata(LLVMContext::MD_loop), {},
              {MDNode::get(latch.getContext(),
                           MDString::get(latch.getContext(), release::key::noRuntimeUnrolling))}));
  }

  /// 0 if the loop has no row block that the group's lanes fill.
  [[nodiscard]] unsigned tripsPerBlockOf(const Loop &loop) const {
    unsigned most = 0;
    for (const Instruction &each : *loop.getHeader())
      most = std::max(most, code_.isInBlocks(each) ? tripsPerBlock(each) : 0);
    return most;
  }

  /// Runs the trips that fill row blocks. Returns whether any are left.
  Value *writeBlocksOfTrips(const Loop &loop) {
    const unsigned size = tripsPerBlockOf(loop);
    if (size == 0)
      return ir_.getTrue();
    Value *trips = group_.preamble.innerTrips.lookup(loop.getHeader());
    Value *blocks = ir_.CreateUDiv(trips, ir_.getInt64(size));
    onlyIf(ir_.CreateIsNotNull(blocks), [&] {
      BranchInst *latch = writeCountedLoop(ir_, blocks, [&](Value *) {
        for (unsigned trip = 0; trip < size; ++trip) {
          code_.setTripOfBlock(trip);
          forget(loop);
          writeBody(loop);
        }
      });
      describeLatch(loop, *latch, true);
    });
    code_.setTripOfBlock(std::nullopt);
    return ir_.CreateIsNotNull(ir_.CreateURem(trips, ir_.getInt64(size)));
  }

  void writeLoop(const Loop &loop) {
    const Entry &entry = entries_[loop.getHeader()];
    Value *entered = isReached(loop.getLoopPreheader());
    if (Value *mask = maskOf(loop.getLoopPreheader()))
      entered = ir_.CreateLogicalAnd(entered, ir_.CreateOrReduce(mask));
    onlyIf(entered, [&] {
      onlyIf(writeBlocksOfTrips(loop), [&] {
        BasicBlock *header = newBlock();
        ir_.CreateBr(header);
        ir_.SetInsertPoint(header);
        forget(loop);
        writeBody(loop);
        Value *repeats = lanes_.masks.lookup(loop.getHeader()) == loop.getHeader()
                             ? ir_.CreateOrReduce(code_.load(entry.arriving))
                             : code_.load(entry.reached);
        BasicBlock *after = newBlock();
        BranchInst *latch = ir_.CreateCondBr(repeats, header, after);
        describeLatch(loop, *latch, tripsPerBlockOf(loop) > 0);
        ir_.SetInsertPoint(after);
      });
      for (Instruction &each : *loop.getHeader())
        if (timeOf(each) == LaneRecipe::Time::AfterItsLoop)
          code_.write(each, maskOf(loop.getHeader()));
    });
  }

  void writeBlock(BasicBlock &block) {
    const Entry &entry = entries_[&block];
    if (lanes_.masks.lookup(&block) == &block)
      ir_.CreateStore(code_.load(entry.arriving), entry.mask);
    Value *mask = maskOf(&block);
    Value *runs = isReached(&block);
    if (group_.loops.isLoopHeader(&block))
      clear(entry);
    // What is not masked may trap or take long, and so must not run for no lane.
    else if (mask && any_of(make_range(block.getFirstNonPHIIt(), std::prev(block.end())),
                            [&](const Instruction &each) {
                              return lanes_.varies(&each)
                                         ? is_contained({LaneRecipe::Form::Replicate, LaneRecipe::Form::Math},
                                                        group_.body.recipes.at(&each).form)
                                         : !isSafeToSpeculativelyExecute(&each) || mayRaiseFlag(each);
                            }))
      runs = ir_.CreateLogicalAnd(runs, ir_.CreateOrReduce(mask));
    onlyIf(runs, [&] {
      code_.silenceOutside(any_of(block, mayRaiseFlag) ? mask : nullptr);
      for (Instruction &instruction : block) {
        ir_.SetCurrentDebugLocation(instruction.getDebugLoc());
        if (isa<PHINode>(instruction))
          copy(incoming_[&instruction], code_.storageOf(instruction));
        else if (!instruction.isTerminator() && isWrittenNow(instruction))
          code_.write(instruction, mask);
      }
      code_.silenceOutside(nullptr);
      if (&block != loop_.getLoopLatch())
        writeBranch(*cast<BranchInst>(block.getTerminator()), mask);
    });
  }

  void copy(VectorCode::Storage from, VectorCode::Storage to) {
    for (const auto &[source, target] :
         {std::pair(from.scalar, to.scalar), std::pair(from.vector, to.vector)})
      if (source)
        ir_.CreateStore(code_.load(source), target);
  }

  void writeBranch(BranchInst &branch, Value *mask) {
    const bool varies = lanes_.varies(&branch);
    // Nothing that is written now depends on a branch that is not.
    Value *tested = branch.isConditional() && isWrittenNow(branch) ? branch.getCondition() : ir_.getTrue();
    Value *condition = varies ? code_.vectorOf(tested) : code_.scalarOf(tested);
    // If no lane runs, the condition may come from a block that was skipped.
    if (mask && !varies)
      condition = ir_.CreateFreeze(condition);
    for (BasicBlock *target : successors(&branch)) {
      const Entry &entry = entries_[target];
      Value *taken = varies ? condition : ir_.CreateVectorSplat(group_.size, condition);
      taken = mask ? ir_.CreateLogicalAnd(mask, taken) : taken;
      ir_.CreateStore(varies ? ir_.getTrue() : ir_.CreateOr(code_.load(entry.reached), condition),
                      entry.reached);
      ir_.CreateStore(ir_.CreateOr(code_.load(entry.arriving), taken), entry.arriving);
      for (const PHINode &phi : target->phis())
        pass(phi.getIncomingValueForBlock(branch.getParent()), incoming_[&phi],
             lanes_.joins.contains(target) ? taken : nullptr);
      condition = ir_.CreateNot(condition);
    }
  }

  /// Where all lanes come by one edge, that is the last whose block runs, so its value simply overwrites.
  void pass(Value *value, VectorCode::Storage to, Value *lanes) {
    if (to.scalar)
      ir_.CreateStore(code_.scalarOf(value), to.scalar);
    if (Value *vector = to.vector ? code_.vectorOf(value) : nullptr)
      ir_.CreateStore(lanes ? ir_.CreateSelect(lanes, vector, code_.load(to.vector)) : vector, to.vector);
  }

  IRBuilder<> &ir_;
  const LaneGroup &group_;
  const Loop &loop_;
  const Lanes &lanes_;
  VectorCode code_;
  Type *maskType_;
  /// While it is set, only what this needs is written.
  const NestModel::Scan *scan_ = nullptr;
  DenseMap<const BasicBlock *, Entry> entries_;
  /// What each phi will be, since the phis of one block change all at once.
  DenseMap<const Value *, VectorCode::Storage> incoming_;
};

} // namespace

void writeVectors(IRBuilder<> &ir, const LaneGroup &group) {
  Vectorizer(ir, group).run();
}

} // namespace looptune
