// Carries out an EarlyExitPlan.
#include "passes/exactness/float_flags.h"
#include "passes/ir/hide.h"
#include "passes/transform/emit/emit.h"
#include "passes/transform/emit/stepper.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/emit/vector_code.h"
#include "support/target/target.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/MDBuilder.h>

using namespace llvm;

namespace looptune {
namespace {

/// Linux has no smaller pages on any CPU.
constexpr std::uint64_t smallestPage = 4096;

/// Whether the choice is between the extremum and something new.
bool replaces(const SelectInst &choice, const PHINode &extremum) {
  const auto arms = drop_begin(choice.operand_values());
  return is_contained(arms, &extremum) && count_if(arms, IsaPred<SelectInst, PHINode>) == 1;
}

class EarlyExitVectorizer {
public:
  explicit EarlyExitVectorizer(const EarlyExitPlan &plan)
      : plan_(plan), loop_(*plan.body.loop), function_(*loop_.getHeader()->getParent()),
        ir_(function_.getContext()), variables_(function_), code_(ir_, plan.body, plan.width, variables_) {}

  void run(ScalarEvolution &evolution) {
    // A short search should pay for no vector.
    constexpr unsigned firstAlone = 2;
    BasicBlock *header = loop_.getHeader();
    Value *end = writeTests(evolution);
    ir_.SetInsertPoint(loop_.getLoopPreheader()->getTerminator());
    AllocaInst *index = variables_.make(ir_.getInt64Ty());
    AllocaInst *due = variables_.make(ir_.getInt64Ty());
    ir_.CreateStore(ir_.getInt64(0), index);
    ir_.CreateStore(ir_.getInt64(firstAlone), due);
    AllocaInst *pause = variables_.make(ir_.getInt64Ty());
    ir_.CreateStore(ir_.getInt64(plan_.width / 2), pause);

    BasicBlock *latch = newBlock();
    BasicBlock *start = newBlock();
    Instruction *repeat = loop_.getLoopLatch()->getTerminator();
    ir_.SetInsertPoint(latch);
    ir_.SetCurrentDebugLocation(repeat->getDebugLoc());
    done_ = code_.load(index);
    Value *next = ir_.CreateAdd(done_, ir_.getInt64(1));
    ir_.CreateStore(next, index);
    ir_.CreateCondBr(ir_.CreateICmpEQ(next, code_.load(due)), start, header,
                     MDBuilder(ir_.getContext()).createUnlikelyBranchWeights())
        ->setMetadata(LLVMContext::MD_loop, repeat->getMetadata(LLVMContext::MD_loop));

    ir_.SetInsertPoint(start);
    for (const auto &[load, stride] : plan_.loads)
      end = ir_.CreateBinaryIntrinsic(Intrinsic::umin, end, ir_.CreateAdd(next, roomAfter(*load, stride)));
    Value *first = computesFloats() ? skipWithoutFlags(next, end) : skip(next, end);
    ir_.CreateStore(first, index);
    Value *nextPage = ir_.CreateAdd(end, ir_.getInt64(1));
    ir_.CreateStore(plan_.extrema.empty() && plan_.rare.empty()
                        ? nextPage
                        : ir_.CreateBinaryIntrinsic(
                              Intrinsic::umin, nextPage,
                              ir_.CreateAdd(first, pauseAfter(ir_.CreateICmpNE(first, next), pause))),
                    due);
    MapVector<PHINode *, Value *> resumed =
        plan_.hasWork ? catchUp(ir_.CreateSub(first, next)) : MapVector<PHINode *, Value *>();
    for (const Carried &each : plan_.extrema)
      resumed[each.phi] = nextOf(each);
    for (const Progression &induction : inductions_)
      resumed[induction.phi] = induction.at(ir_, first);
    for (const Carried &each : plan_.delayed)
      resumed[each.phi] = ir_.CreateAlignedLoad(each.load->getType(), addressAt(*each.load, first, -1),
                                                each.load->getAlign());
    ir_.CreateBr(header);

    repeat->setMetadata(LLVMContext::MD_loop, nullptr);
    for (const auto &[phi, value] : resumed) {
      Value *carried = phi->getIncomingValueForBlock(repeat->getParent());
      phi->removeIncomingValueIf(
          [&](unsigned at) { return phi->getIncomingBlock(at) == repeat->getParent(); }, false);
      phi->addIncoming(carried, latch);
      phi->addIncoming(value, ir_.GetInsertBlock());
    }
    repeat->replaceSuccessorWith(header, latch);
    variables_.promote();
    if (plan_.extrema.size() > 1)
      expectNoChange();
  }

private:
  BasicBlock *newBlock() { return BasicBlock::Create(ir_.getContext(), "", &function_); }

  /// A chain of choices for several extrema is many times slower than branches that are seldom taken.
  void expectNoChange() {
    MDBuilder weights(ir_.getContext());
    for (const Carried &each : plan_.extrema)
      for (User *user : each.phi->users())
        if (auto *choice = dyn_cast<SelectInst>(user); choice && replaces(*choice, *each.phi))
          for (User *alike : choice->getCondition()->users())
            if (isa<SelectInst>(alike))
              cast<SelectInst>(alike)->setMetadata(LLVMContext::MD_prof,
                                                   choice->getTrueValue() == each.phi
                                                       ? weights.createLikelyBranchWeights()
                                                       : weights.createUnlikelyBranchWeights());
  }

  /// Does the work of the iterations that were skipped, and returns what the loop's phis are then.
  MapVector<PHINode *, Value *> catchUp(Value *count) {
    Stepper stepper(ir_, variables_, loop_, declaresScopes(loop_));
    for (const PHINode &phi : loop_.getHeader()->phis())
      stepper.set(phi, phi.getIncomingValueForBlock(latch_));
    repeat(ir_, count, [&](Value *) {
      stepper.writeIteration(false);
    })->setMetadata(LLVMContext::MD_loop, nullptr);
    MapVector<PHINode *, Value *> reached;
    for (PHINode &phi : loop_.getHeader()->phis())
      reached[&phi] = stepper.get(phi);
    return reached;
  }

  /// How long the loop runs by itself after finding a new extremum. In sorted data every element is one, so
  /// the pause doubles while nothing is skipped.
  Value *pauseAfter(Value *skipped, AllocaInst *variable) {
    Value *longer = ir_.CreateBinaryIntrinsic(Intrinsic::umin, ir_.CreateShl(code_.load(variable), 1),
                                              ir_.getInt64(smallestPage));
    Value *pause = ir_.CreateSelect(skipped, ir_.getInt64(plan_.width), longer);
    ir_.CreateStore(pause, variable);
    return pause;
  }

  /// Returns the plan's end.
  Value *writeTests(ScalarEvolution &evolution) {
    BasicBlock *before = loop_.getLoopPreheader();
    TestWriter tests(evolution, *before->getTerminator());
    for (const Carried &each : plan_.inductions)
      inductions_.push_back({each.phi, each.phi->getIncomingValueForBlock(before), tests.write(each.step)});
    return tests.write(plan_.end);
  }

  [[nodiscard]] Value *nextOf(const Carried &carried) const {
    return carried.phi->getIncomingValueForBlock(latch_);
  }

  /// What the load reads in the iteration with the number `first + offset`.
  Value *addressAt(LoadInst &load, Value *first, std::int64_t offset) {
    Value *ahead = ir_.CreateAdd(ir_.CreateSub(first, done_), ir_.getInt64(offset));
    return ir_.CreatePtrAdd(hidden_[&load], ir_.CreateMul(ahead, ir_.getInt64(plan_.loads.lookup(&load))));
  }

  /// How many more elements lie wholly on the page that the load has just reached.
  Value *roomAfter(LoadInst &load, std::int64_t stride) {
    // To LLVM a read past the end of an object is undefined, so it must not know which object this is.
    CallInst *hidden = hide(ir_, load.getPointerOperand());
    hidden_[&load] = hidden;
    Value *address = ir_.CreatePtrToInt(hidden, ir_.getInt64Ty());
    Value *edge = stride > 0 ? ir_.CreateNeg(ir_.CreateAdd(address, ir_.getInt64(stride))) : address;
    return ir_.CreateUDiv(ir_.CreateAnd(edge, smallestPage - 1), ir_.getInt64(std::abs(stride)));
  }

  /// The iterations from `next` until the first load reaches the start of a block, so that no read spans two
  /// lines.
  Value *stepToAlign(Value *next) {
    const auto &[load, stride] = plan_.loads.front();
    Value *address = ir_.CreatePtrToInt(addressAt(*load, next, stride > 0 ? 0 : -1), ir_.getInt64Ty());
    Value *elements =
        ir_.CreateUDiv(stride > 0 ? address : ir_.CreateNeg(address), ir_.getInt64(std::abs(stride)));
    return ir_.CreateSub(ir_.getInt64(plan_.width), ir_.CreateAnd(elements, plan_.width - 1));
  }

  /// Returns the first iteration from `next` to `end` that the loop must run itself. The first block and the
  /// last may overlap the aligned ones between them.
  Value *skip(Value *next, Value *end) {
    Value *size = ir_.getInt64(plan_.width);
    Value *last = ir_.CreateSub(end, size);
    BasicBlock *after = newBlock();
    PHINode *result = PHINode::Create(ir_.getInt64Ty(), 0, "", after);
    const auto stopIf = [&](Value *condition, Value *iteration) {
      BasicBlock *onward = newBlock();
      result->addIncoming(iteration, ir_.GetInsertBlock());
      ir_.CreateCondBr(condition, after, onward);
      ir_.SetInsertPoint(onward);
    };
    stopIf(ir_.CreateICmpUGT(ir_.CreateAdd(next, size), end), next);
    stopIf(anyLeaves(next), next);
    Value *aligned = ir_.CreateAdd(next, stepToAlign(next));
    BasicBlock *before = ir_.GetInsertBlock();
    BasicBlock *body = newBlock();
    BasicBlock *lastBlock = newBlock();
    ir_.CreateCondBr(ir_.CreateICmpULT(aligned, last), body, lastBlock);

    ir_.SetInsertPoint(body);
    PHINode *first = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    stopIf(anyLeaves(first), first);
    Value *beyond = ir_.CreateAdd(first, size);
    first->addIncoming(aligned, before);
    first->addIncoming(beyond, ir_.GetInsertBlock());
    ir_.CreateCondBr(ir_.CreateICmpULT(beyond, last), body, lastBlock)
        ->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));

    ir_.SetInsertPoint(lastBlock);
    result->addIncoming(ir_.CreateSelect(anyLeaves(last), last, end), lastBlock);
    ir_.CreateBr(after);
    ir_.SetInsertPoint(after);
    return result;
  }

  [[nodiscard]] bool computesFloats() const {
    return any_of(loop_.blocks(), [](const BasicBlock *block) {
      return any_of(*block,
                    [](const Instruction &each) { return isa<FPMathOperator>(each) || mayRaiseFlag(each); });
    });
  }

  /// The lanes past the exit hold anything. So nothing is skipped while a floating-point trap is on, and a
  /// skip that raises a flag is undone: the loop then runs those iterations itself, and raises what it
  /// should.
  Value *skipWithoutFlags(Value *next, Value *end) {
    LoadInst *state = readFloatState(ir_);
    Value *mayTrap = ir_.CreateIsNotNull(ir_.CreateAnd(ir_.CreateNot(state), hostTarget.floatState.maskBits));
    Value *first = skip(next, ir_.CreateSelect(mayTrap, next, end));
    Value *raised = ir_.CreateIsNotNull(
        ir_.CreateAnd(ir_.CreateXor(state, readFloatState(ir_)), hostTarget.floatState.flagBits));
    BasicBlock *undo = newBlock();
    BasicBlock *onward = newBlock();
    ir_.CreateCondBr(raised, undo, onward, MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
    ir_.SetInsertPoint(undo);
    ir_.CreateIntrinsic(Intrinsic::lookupIntrinsicID(hostTarget.floatState.restore),
                        state->getPointerOperand());
    ir_.CreateBr(onward);
    ir_.SetInsertPoint(onward);
    return ir_.CreateSelect(raised, next, first);
  }

  void loadLanes(Value &into, LoadInst &load, Value *first, std::int64_t offset) {
    const bool forwards = plan_.loads.lookup(&load) > 0;
    Value *address = addressAt(load, first, forwards ? offset : offset + plan_.width - 1);
    Value *lanes =
        ir_.CreateAlignedLoad(FixedVectorType::get(load.getType(), plan_.width), address, Align(1));
    ir_.CreateStore(forwards ? lanes : ir_.CreateVectorReverse(lanes), code_.storageOf(into).vector);
  }

  Value *anyLeaves(Value *first) {
    Value *numbers = laneNumbers(ir_, first, plan_.width);
    for (const Progression &induction : inductions_)
      ir_.CreateStore(induction.at(ir_, numbers), code_.storageOf(*induction.phi).vector);
    for (const Carried &each : plan_.delayed)
      loadLanes(*each.phi, *each.load, first, -1);
    for (const Carried &each : plan_.extrema)
      ir_.CreateStore(ir_.CreateVectorSplat(plan_.width, nextOf(each)), code_.storageOf(*each.phi).vector);
    Value *leaves = ir_.CreateVectorSplat(plan_.width, ir_.getFalse());
    masks_.clear();
    for (BasicBlock *block : plan_.body.lanes.order) {
      Value *mask = masks_[block] = lanesIn(*block);
      if (plan_.rare.contains(block)) {
        leaves = ir_.CreateOr(leaves, mask);
        continue;
      }
      for (Instruction &instruction : drop_end(*block))
        if (plan_.body.recipes.at(&instruction).time == LaneRecipe::Time::InPlace)
          write(instruction, first);
      // Only a lane past the exit can be poison, and then another lane leaves anyway.
      if (plan_.tested.contains(block))
        leaves = ir_.CreateOr(leaves,
                              ir_.CreateAnd(ir_.CreateFreeze(lanesLeaving(*block->getTerminator())), mask));
    }
    for (const Carried &each : plan_.extrema)
      leaves = ir_.CreateOr(leaves, ir_.CreateFreeze(lanesChanging(*each.phi, *nextOf(each))));
    return ir_.CreateOrReduce(leaves);
  }

  void write(Instruction &instruction, Value *first) {
    if (auto *load = dyn_cast<LoadInst>(&instruction); plan_.loads.contains(load))
      return loadLanes(*load, *load, first, 0);
    auto *phi = dyn_cast<PHINode>(&instruction);
    if (!phi)
      return code_.write(instruction, nullptr);
    if (phi->getParent() == loop_.getHeader())
      return;
    Value *chosen = PoisonValue::get(FixedVectorType::get(phi->getType(), plan_.width));
    for (const auto &[value, from] : zip(phi->incoming_values(), phi->blocks()))
      if (!plan_.rare.contains(from))
        chosen = ir_.CreateSelect(lanesAlong(*from, *phi->getParent()), code_.vectorOf(value), chosen);
    ir_.CreateStore(chosen, code_.storageOf(*phi).vector);
  }

  /// A lane that has left, or has got to a rare block, may count as being anywhere.
  Value *lanesIn(BasicBlock &block) {
    Value *lanes = ir_.CreateVectorSplat(plan_.width, ir_.getInt1(plan_.certain.contains(&block)));
    for (BasicBlock *from : predecessors(&block))
      if (!plan_.certain.contains(&block) && !plan_.hasWork && !plan_.rare.contains(from))
        lanes = ir_.CreateOr(lanesAlong(*from, block), lanes);
    return lanes;
  }

  Value *lanesAlong(BasicBlock &from, const BasicBlock &to) {
    const auto *branch = dyn_cast<BranchInst>(from.getTerminator());
    if (!branch || branch->isUnconditional() || loop_.isLoopExiting(&from) || all_equal(successors(branch)))
      return masks_[&from];
    Value *taken = ir_.CreateFreeze(code_.vectorOf(branch->getCondition()));
    return ir_.CreateAnd(branch->getSuccessor(0) == &to ? taken : ir_.CreateNot(taken), masks_[&from]);
  }

  Value *lanesChanging(PHINode &extremum, Value &next) {
    auto *choice = dyn_cast<SelectInst>(&next);
    const auto lanesOf = [&](Value *arm) {
      return arm != &extremum && isa<SelectInst, PHINode>(arm)
                 ? lanesChanging(extremum, *arm)
                 : ir_.CreateVectorSplat(plan_.width, ir_.getInt1(arm != &extremum));
    };
    if (choice && is_contained(drop_begin(choice->operand_values()), &extremum)) {
      Value *first = lanesOf(choice->getTrueValue());
      Value *second = lanesOf(choice->getFalseValue());
      return ir_.CreateSelect(code_.vectorOf(choice->getCondition()), first, second);
    }
    if (auto *join = dyn_cast<PHINode>(&next);
        join && join->getParent() != loop_.getHeader() && loop_.contains(join)) {
      Value *lanes = lanesOf(&extremum);
      for (const auto &[value, from] : zip(join->incoming_values(), join->blocks()))
        if (!plan_.rare.contains(from))
          lanes =
              ir_.CreateOr(lanes, ir_.CreateLogicalAnd(lanesAlong(*from, *join->getParent()),
                                                       isa<CallInst>(value) ? lanesChanging(extremum, *value)
                                                                            : lanesOf(value)));
      return lanes;
    }
    const auto bitsOf = [&](Value &value) {
      Value *lanes = code_.vectorOf(&value);
      return lanes->getType()->isFPOrFPVectorTy()
                 ? ir_.CreateBitCast(lanes, VectorType::getInteger(cast<VectorType>(lanes->getType())))
                 : lanes;
    };
    Value *old = bitsOf(extremum);
    return ir_.CreateICmpNE(old, bitsOf(next));
  }

  Value *lanesLeaving(Instruction &branch) {
    Value *tested = code_.vectorOf(branch.getOperand(0));
    const bool firstStays = loop_.contains(branch.getSuccessor(0));
    auto *choice = dyn_cast<SwitchInst>(&branch);
    if (!choice)
      return firstStays ? ir_.CreateNot(tested) : tested;
    Value *unlikeDefault = ir_.CreateVectorSplat(plan_.width, ir_.getFalse());
    for (const auto &each : choice->cases())
      if (loop_.contains(each.getCaseSuccessor()) != firstStays)
        unlikeDefault =
            ir_.CreateOr(unlikeDefault, ir_.CreateICmpEQ(tested, code_.vectorOf(each.getCaseValue())));
    return firstStays ? unlikeDefault : ir_.CreateNot(unlikeDefault);
  }

  const EarlyExitPlan &plan_;
  const Loop &loop_;
  Function &function_;
  BasicBlock *latch_ = loop_.getLoopLatch();
  IRBuilder<> ir_;
  Variables variables_;
  VectorCode code_;
  std::vector<Progression> inductions_;
  /// The number of the iteration that the loop has just run, and each load's address in it.
  Value *done_ = nullptr;
  DenseMap<const LoadInst *, Value *> hidden_;
  /// The lanes that run each block, in the vectors that are being written.
  DenseMap<const BasicBlock *, Value *> masks_;
};

} // namespace

void emit(const EarlyExitPlan &plan, FunctionAnalysisManager &analyses) {
  EarlyExitVectorizer(plan).run(
      analyses.getResult<ScalarEvolutionAnalysis>(*plan.body.loop->getHeader()->getParent()));
}

} // namespace looptune
