#include "passes/transform/nest/early_exit.h"

#include "passes/exactness/float_flags.h"
#include "passes/transform/nest/vector_code.h"
#include "passes/transform/ranges.h"
#include "support/x86.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>
#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace looptune {
namespace {

/// Linux has no smaller pages on any CPU.
constexpr std::uint64_t smallestPage = 4096;

bool mayFuse(const User *user) {
  return is_contained<unsigned>({Instruction::FAdd, Instruction::FSub, Instruction::FNeg, Instruction::FPExt},
                                cast<Instruction>(user)->getOpcode());
}

/// What a search reads and carries.
struct SearchModel {
  SearchModel(Loop &loop, FunctionAnalysisManager &analyses)
      : loop(loop), function(*loop.getHeader()->getParent()),
        loops(analyses.getResult<LoopAnalysis>(function)),
        evolution(analyses.getResult<ScalarEvolutionAnalysis>(function)),
        lanes(findLanes(loop, loops, analyses.getResult<DominatorTreeAnalysis>(function))) {
    // Every lane computes every block, as if no exit came before it.
    lanes.masks.clear();
    // No address is taken from a first lane.
    lanes.irregular = lanes.varying;
    obstacle = addBlocks();
    if (obstacle.empty())
      obstacle = addCarried();
  }

  Loop &loop;
  Function &function;
  const LoopInfo &loops;
  ScalarEvolution &evolution;
  Lanes lanes;
  std::string obstacle;
  /// The bytes by which each load moves: its size, forwards or backwards.
  MapVector<LoadInst *, std::int64_t> loads;
  std::vector<std::pair<PHINode *, const SCEV *>> inductions;
  /// Phis that hold what the iteration before loaded.
  std::vector<std::pair<PHINode *, LoadInst *>> delayed;
  /// Phis that are records, with their values at the end of an iteration.
  std::vector<std::pair<PHINode *, Value *>> records;

private:
  bool addLoad(LoadInst &load) {
    const auto *step = dyn_cast_or_null<SCEVConstant>(stepOf(*load.getPointerOperand(), loop, evolution));
    if (!step || !load.isSimple() || load.getPointerAddressSpace() != 0 ||
        step->getAPInt().abs() != load.getDataLayout().getTypeStoreSize(load.getType()).getKnownMinValue())
      return false;
    loads[&load] = step->getAPInt().getSExtValue();
    return true;
  }

  std::string addBlocks() {
    for (BasicBlock *block : loop.blocks()) {
      if (block != loop.getHeader() && (!block->getUniquePredecessor() || !block->phis().empty()))
        return "it branches other than to leave";
      for (Instruction &instruction : make_range(block->getFirstNonPHIIt(), std::prev(block->end()))) {
        if (isAssumeLikeIntrinsic(&instruction) && !instruction.use_empty())
          return "it asks for an object's size or annotation";
        if (isAssumeLikeIntrinsic(&instruction) && !instruction.isLifetimeStartOrEnd())
          continue;
        if (instruction.mayHaveSideEffects())
          return "it stores as it searches";
        // Whether it is fused depends on its other uses, which the vectors do not have.
        if (instruction.getOpcode() == Instruction::FMul && instruction.hasAllowContract() &&
            any_of(instruction.users(), mayFuse))
          return "it has a product that may or may not be fused with a sum";
        if (auto *load = dyn_cast<LoadInst>(&instruction); load && lanes.varies(load) && !addLoad(*load))
          return "it reads other than one element after another";
        if (lanes.varies(&instruction) && !isa<LoadInst>(instruction) &&
            !isSafeToSpeculativelyExecute(&instruction))
          return "it has an operation that might trap after the exit";
      }
    }
    return loads.empty() ? "it reads no array" : obstacleToVectors(loop, lanes);
  }

  std::string addCarried() {
    const SCEVExpander expander(evolution, "");
    for (PHINode &phi : loop.getHeader()->phis()) {
      auto *load = dyn_cast<LoadInst>(phi.getIncomingValueForBlock(loop.getLoopLatch()));
      if (const SCEV *step = stepOf(phi, loop, evolution);
          step && expander.isSafeToExpandAt(step, loop.getLoopPreheader()->getTerminator()))
        inductions.emplace_back(&phi, step);
      else if (loads.contains(load))
        delayed.emplace_back(&phi, load);
      else if (isRecord(phi, loop))
        records.emplace_back(&phi, phi.getIncomingValueForBlock(loop.getLoopLatch()));
      else
        return "each iteration needs a value of the one before";
    }
    return "";
  }
};

class Skipper {
public:
  Skipper(SearchModel &search, unsigned width)
      : search_(search), loop_(search.loop), ir_(search.function.getContext()),
        group_{plan_, search.loop, search.loops, search.lanes, width}, code_(ir_, group_) {}

  void run() {
    // A short search should pay for no vector.
    constexpr unsigned firstAlone = 2;
    const auto newVariable = [&](Type *type) {
      return variables_.emplace_back(
          IRBuilder<>(&search_.function.getEntryBlock().front()).CreateAlloca(type));
    };
    group_.newVariable = newVariable;
    BasicBlock *header = loop_.getHeader();
    Value *end = prepare();
    AllocaInst *index = newVariable(ir_.getInt64Ty());
    AllocaInst *due = newVariable(ir_.getInt64Ty());
    ir_.CreateStore(ir_.getInt64(0), index);
    ir_.CreateStore(ir_.getInt64(firstAlone), due);
    AllocaInst *pause = newVariable(ir_.getInt64Ty());
    ir_.CreateStore(ir_.getInt64(group_.size / 2), pause);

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
    for (const auto &[load, stride] : search_.loads)
      end = ir_.CreateBinaryIntrinsic(Intrinsic::umin, end, ir_.CreateAdd(next, roomAfter(*load, stride)));
    Value *first = computesFloats() ? skipWithoutFlags(next, end) : skip(next, end);
    ir_.CreateStore(first, index);
    Value *nextPage = ir_.CreateAdd(end, ir_.getInt64(1));
    ir_.CreateStore(search_.records.empty()
                        ? nextPage
                        : ir_.CreateBinaryIntrinsic(
                              Intrinsic::umin, nextPage,
                              ir_.CreateAdd(first, pauseAfter(ir_.CreateICmpNE(first, next), pause))),
                    due);
    append_range(resumed_, search_.records);
    for (const auto &[number, induction] : enumerate(search_.inductions))
      resumed_.emplace_back(induction.first, group_.inductionAt(ir_, number, first));
    for (const auto &[phi, load] : search_.delayed)
      resumed_.emplace_back(
          phi, ir_.CreateAlignedLoad(load->getType(), addressAt(*load, first, -1), load->getAlign()));
    ir_.CreateBr(header);

    repeat->setMetadata(LLVMContext::MD_loop, nullptr);
    for (const auto &[phi, value] : resumed_) {
      Value *carried = phi->getIncomingValueForBlock(repeat->getParent());
      phi->removeIncomingValueIf(
          [&](unsigned at) { return phi->getIncomingBlock(at) == repeat->getParent(); }, false);
      phi->addIncoming(carried, latch);
      phi->addIncoming(value, ir_.GetInsertBlock());
    }
    repeat->replaceSuccessorWith(header, latch);
    DominatorTree dominators(search_.function);
    PromoteMemToReg(variables_, dominators);
  }

private:
  BasicBlock *newBlock() { return BasicBlock::Create(ir_.getContext(), "", &search_.function); }

  /// How long the loop runs by itself after finding a record. Sorted data makes one of every element, so the
  /// pause doubles while nothing is skipped.
  Value *pauseAfter(Value *skipped, AllocaInst *variable) {
    Value *longer = ir_.CreateBinaryIntrinsic(Intrinsic::umin, ir_.CreateShl(code_.load(variable), 1),
                                              ir_.getInt64(smallestPage));
    Value *pause = ir_.CreateSelect(skipped, ir_.getInt64(group_.size), longer);
    ir_.CreateStore(pause, variable);
    return pause;
  }

  /// Computes the steps before the loop. Returns the first iteration in which an exit with a known count is
  /// taken.
  Value *prepare() {
    ir_.SetInsertPoint(loop_.getLoopPreheader()->getTerminator());
    RangeFinder ranges(loop_, search_.evolution, &*ir_.GetInsertPoint());
    plan_.model.inductions = search_.inductions;
    for (const SCEV *step : make_second_range(search_.inductions))
      plan_.steps.push_back(ranges.expand(step));
    Value *end = ir_.getInt64(INT64_MAX);
    for (BasicBlock *block : loop_.blocks()) {
      if (!loop_.isLoopExiting(block))
        continue;
      const SCEV *count = search_.evolution.getExitCount(&loop_, block);
      Value *known = isa<SCEVCouldNotCompute>(count) || count->getType()->getScalarSizeInBits() > 64
                         ? nullptr
                         : ranges.expand(count);
      if (known)
        end = ir_.CreateBinaryIntrinsic(Intrinsic::umin, end, ir_.CreateZExt(known, ir_.getInt64Ty()));
      else
        tested_.insert(block);
    }
    return end;
  }

  /// What the load reads in the iteration with the number `first + offset`.
  Value *addressAt(LoadInst &load, Value *first, std::int64_t offset) {
    Value *ahead = ir_.CreateAdd(ir_.CreateSub(first, done_), ir_.getInt64(offset));
    return ir_.CreatePtrAdd(hidden_[&load], ir_.CreateMul(ahead, ir_.getInt64(search_.loads[&load])));
  }

  /// How many more elements lie wholly on the page that the load has just reached.
  Value *roomAfter(LoadInst &load, std::int64_t stride) {
    // To LLVM a read past the end of an object is undefined, so it must not know which object this is.
    InitializeNativeTargetAsmParser();
    FunctionType *type = FunctionType::get(ir_.getPtrTy(), {ir_.getPtrTy()}, false);
    CallInst *hidden = ir_.CreateCall(InlineAsm::get(type, "", "=r,0", false), {load.getPointerOperand()});
    hidden->setDoesNotThrow();
    hidden_[&load] = hidden;
    Value *address = ir_.CreatePtrToInt(hidden, ir_.getInt64Ty());
    Value *edge = stride > 0 ? ir_.CreateNeg(ir_.CreateAdd(address, ir_.getInt64(stride))) : address;
    return ir_.CreateUDiv(ir_.CreateAnd(edge, smallestPage - 1), ir_.getInt64(std::abs(stride)));
  }

  /// The iterations from `next` until the first load reaches the start of a block, so that no read spans two
  /// lines.
  Value *stepToAlign(Value *next) {
    const auto &[load, stride] = search_.loads.front();
    Value *address = ir_.CreatePtrToInt(addressAt(*load, next, stride > 0 ? 0 : -1), ir_.getInt64Ty());
    Value *elements =
        ir_.CreateUDiv(stride > 0 ? address : ir_.CreateNeg(address), ir_.getInt64(std::abs(stride)));
    return ir_.CreateSub(ir_.getInt64(group_.size), ir_.CreateAnd(elements, group_.size - 1));
  }

  /// Returns the first iteration from `next` to `end` that the loop must run itself. The first block and the
  /// last may overlap the aligned ones between them.
  Value *skip(Value *next, Value *end) {
    Value *size = ir_.getInt64(group_.size);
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
    BasicBlock *tail = newBlock();
    ir_.CreateCondBr(ir_.CreateICmpULT(aligned, last), body, tail);

    ir_.SetInsertPoint(body);
    PHINode *first = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    stopIf(anyLeaves(first), first);
    Value *beyond = ir_.CreateAdd(first, size);
    first->addIncoming(aligned, before);
    first->addIncoming(beyond, ir_.GetInsertBlock());
    ir_.CreateCondBr(ir_.CreateICmpULT(beyond, last), body, tail)
        ->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));

    ir_.SetInsertPoint(tail);
    result->addIncoming(ir_.CreateSelect(anyLeaves(last), last, end), tail);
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
    IRBuilder<> start(&search_.function.getEntryBlock().front());
    Value *before = start.CreateAlloca(ir_.getInt32Ty());
    Value *after = start.CreateAlloca(ir_.getInt32Ty());
    const auto saveState = [&](Value *place) {
      ir_.CreateIntrinsic(Intrinsic::x86_sse_stmxcsr, place);
      return ir_.CreateLoad(ir_.getInt32Ty(), place);
    };
    Value *state = saveState(before);
    Value *mayTrap = ir_.CreateIsNotNull(ir_.CreateAnd(ir_.CreateNot(state), x86::exceptionMaskBits));
    Value *first = skip(next, ir_.CreateSelect(mayTrap, next, end));
    Value *raised =
        ir_.CreateIsNotNull(ir_.CreateAnd(ir_.CreateXor(state, saveState(after)), x86::exceptionFlagBits));
    BasicBlock *undo = newBlock();
    BasicBlock *onward = newBlock();
    ir_.CreateCondBr(raised, undo, onward, MDBuilder(ir_.getContext()).createUnlikelyBranchWeights());
    ir_.SetInsertPoint(undo);
    ir_.CreateIntrinsic(Intrinsic::x86_sse_ldmxcsr, before);
    ir_.CreateBr(onward);
    ir_.SetInsertPoint(onward);
    return ir_.CreateSelect(raised, next, first);
  }

  void loadLanes(Value &into, LoadInst &load, Value *first, std::int64_t offset) {
    const bool forwards = search_.loads[&load] > 0;
    Value *address = addressAt(load, first, forwards ? offset : offset + group_.size - 1);
    Value *lanes =
        ir_.CreateAlignedLoad(FixedVectorType::get(load.getType(), group_.size), address, Align(1));
    ir_.CreateStore(forwards ? lanes : ir_.CreateVectorReverse(lanes), code_.variablesOf(into).vector);
  }

  Value *anyLeaves(Value *first) {
    Value *numbers = ir_.CreateAdd(ir_.CreateVectorSplat(group_.size, first),
                                   ir_.CreateStepVector(FixedVectorType::get(ir_.getInt64Ty(), group_.size)));
    for (const auto &[number, induction] : enumerate(search_.inductions))
      ir_.CreateStore(group_.inductionAt(ir_, number, numbers), code_.variablesOf(*induction.first).vector);
    for (const auto &[phi, load] : search_.delayed)
      loadLanes(*phi, *load, first, -1);
    for (const auto &[phi, value] : search_.records)
      ir_.CreateStore(ir_.CreateVectorSplat(group_.size, value), code_.variablesOf(*phi).vector);
    Value *leaves = ir_.CreateVectorSplat(group_.size, ir_.getFalse());
    for (BasicBlock *block : search_.lanes.order) {
      for (Instruction &instruction : make_range(block->getFirstNonPHIIt(), std::prev(block->end())))
        if (auto *load = dyn_cast<LoadInst>(&instruction); search_.loads.contains(load))
          loadLanes(*load, *load, first, 0);
        else
          code_.write(instruction, nullptr);
      // Only a lane past the exit can be poison, and then another lane leaves anyway.
      if (tested_.contains(block))
        leaves = ir_.CreateOr(leaves, ir_.CreateFreeze(lanesLeaving(*block->getTerminator())));
    }
    for (const auto &[phi, value] : search_.records)
      leaves = ir_.CreateOr(leaves, ir_.CreateFreeze(lanesChanging(*phi, *value)));
    return ir_.CreateOrReduce(leaves);
  }

  Value *lanesChanging(PHINode &record, Value &next) {
    if (auto *choice = dyn_cast<SelectInst>(&next)) {
      Value *condition = code_.vectorOf(choice->getCondition());
      return choice->getFalseValue() == &record ? condition : ir_.CreateNot(condition);
    }
    const auto bitsOf = [&](Value &value) {
      Value *lanes = code_.vectorOf(&value);
      return ir_.CreateBitCast(lanes, VectorType::getInteger(cast<VectorType>(lanes->getType())));
    };
    Value *old = bitsOf(record);
    return ir_.CreateICmpNE(old, bitsOf(next));
  }

  Value *lanesLeaving(Instruction &branch) {
    Value *tested = code_.vectorOf(branch.getOperand(0));
    const bool firstStays = loop_.contains(branch.getSuccessor(0));
    auto *choice = dyn_cast<SwitchInst>(&branch);
    if (!choice)
      return firstStays ? ir_.CreateNot(tested) : tested;
    Value *unlikeDefault = ir_.CreateVectorSplat(group_.size, ir_.getFalse());
    for (const auto &each : choice->cases())
      if (loop_.contains(each.getCaseSuccessor()) != firstStays)
        unlikeDefault =
            ir_.CreateOr(unlikeDefault, ir_.CreateICmpEQ(tested, code_.vectorOf(each.getCaseValue())));
    return firstStays ? unlikeDefault : ir_.CreateNot(unlikeDefault);
  }

  SearchModel &search_;
  Loop &loop_;
  IRBuilder<> ir_;
  NestPlan plan_;
  Group group_;
  VectorCode code_;
  std::vector<AllocaInst *> variables_;
  /// The blocks whose exits depend on data.
  SmallPtrSet<const BasicBlock *, 4> tested_;
  /// The number of the iteration that the loop has just run, and each load's address in it.
  Value *done_ = nullptr;
  DenseMap<const LoadInst *, Value *> hidden_;
  std::vector<std::pair<PHINode *, Value *>> resumed_;
};

} // namespace

bool isRecord(const PHINode &phi, const Loop &loop) {
  const Value *next = phi.getIncomingValueForBlock(loop.getLoopLatch());
  if (loop.isLoopInvariant(next))
    return false;
  if (const auto *choice = dyn_cast<SelectInst>(next))
    return choice->getTrueValue() == &phi || choice->getFalseValue() == &phi;
  const auto *call = dyn_cast<IntrinsicInst>(next);
  return call &&
         (isa<MinMaxIntrinsic>(call) ||
          is_contained({Intrinsic::minnum, Intrinsic::maxnum}, call->getIntrinsicID())) &&
         is_contained(call->args(), &phi);
}

std::string obstacleToSkipping(Loop &loop, FunctionAnalysisManager &analyses) {
  if (!loop.isInnermost() || !loop.isLoopSimplifyForm())
    return "it is not an innermost loop";
  return SearchModel(loop, analyses).obstacle;
}

void skipAhead(Loop &loop, unsigned width, FunctionAnalysisManager &analyses) {
  SearchModel search(loop, analyses);
  Skipper(search, width).run();
}

} // namespace looptune
