// The loops over groups, and how the original takes over from them.
#include "passes/transform/emit/emit.h"
#include "passes/transform/emit/group.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/region/canonical.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace looptune {
namespace {

/// The tests of the loops inside must have been written, since they may give this loop another counter.
Preamble writePreamble(const GroupedLoop &plan, ScalarEvolution &evolution) {
  const NestModel &model = *plan.model;
  const Loop &loop = *model.loop;
  TestWriter tests(evolution, *loop.getLoopPreheader()->getTerminator());
  Preamble preamble{loop.getHeader(), tests.write(plan.trips)};
  for (PHINode &phi : loop.getHeader()->phis())
    if (const SCEV *step = stepOf(phi, loop, evolution))
      preamble.inductions.push_back(
          {&phi, phi.getIncomingValueForBlock(loop.getLoopPreheader()), tests.write(step)});
  for (const Carried &each : model.delayed) {
    const auto &address = *cast<SCEVAddRecExpr>(model.accesses.at(each.load).address);
    preamble.delayed.push_back(
        {each.phi, tests.write(address.getStart()), tests.write(address.getOperand(1))});
  }
  for (const GroupedLoop::Stage &stage : plan.stages)
    preamble.isSafe.push_back(tests.write(stage.isSafe));
  for (const Instruction *access : make_first_range(model.accesses))
    if (const Term stride = plan.body.recipes.lookup(access).stride; stride.exists())
      preamble.strides[access] = tests.write(stride);
  for (const auto &[header, trips] : plan.body.blockedLoops)
    preamble.innerTrips[header] = tests.write(trips);
  return preamble;
}

class Grouper {
public:
  Grouper(const GroupedLoop &plan, const VectorBody &body, const Preamble &preamble, const LoopInfo &loops)
      : plan_(plan), model_(*plan.model), preamble_(preamble), loop_(*body.loop),
        function_(*preamble.header->getParent()), ir_(function_.getContext()), variables_(function_),
        group_{model_, body, preamble, loops, variables_} {}

  void run() {
    BasicBlock *before = loop_.getLoopPreheader();
    BasicBlock *exit = loop_.getExitBlock();
    BasicBlock *rest = before->splitBasicBlock(before->getTerminator());
    before->getTerminator()->eraseFromParent();
    ir_.SetInsertPoint(before);
    ir_.SetCurrentDebugLocation(loop_.getLoopLatch()->getTerminator()->getDebugLoc());
    for (const Carried &reduction : model_.reductions)
      reached_[reduction.phi] = reduction.phi->getIncomingValueForBlock(rest);
    std::vector<PHINode *> carried = model_.ordered.phis;
    append_range(carried, map_range(model_.delayed, std::mem_fn(&Carried::phi)));
    append_range(carried, map_range(model_.scans, std::mem_fn(&NestModel::Scan::phi)));
    for (PHINode *phi : carried)
      ir_.CreateStore(reached_[phi] = phi->getIncomingValueForBlock(rest),
                      group_.carried[phi] = variables_.make(phi->getType()));

    // Any other result is the last iteration's, which the original must then run.
    const bool mayEndEarly =
        all_of(exit->phis(), [&](const PHINode &phi) { return resultOf(phi) != nullptr; });
    Value *limit = ir_.CreateSub(preamble_.trips, ir_.getInt64(mayEndEarly ? 0 : 1));
    Value *done = ir_.getInt64(0);
    for (const auto &[stage, isSafe] : zip(plan_.stages, preamble_.isSafe))
      done = addStage(stage, isSafe, done, limit);

    for (const Progression &induction : preamble_.inductions)
      induction.phi->setIncomingValueForBlock(rest, induction.at(ir_, done));
    for (const auto &[phi, variable] : group_.carried)
      reached_[phi] = ir_.CreateLoad(phi->getType(), variable);
    for (const auto &[phi, value] : reached_)
      phi->setIncomingValueForBlock(rest, value);
    if (mayEndEarly) {
      for (PHINode &phi : exit->phis())
        phi.addIncoming(resultOf(phi), ir_.GetInsertBlock());
      ir_.CreateCondBr(ir_.CreateICmpEQ(done, preamble_.trips), exit, rest);
    } else {
      ir_.CreateBr(rest);
    }
    variables_.promote();
  }

private:
  /// What a phi after the loop is if the groups have done all the work. Null if they do not compute it.
  [[nodiscard]] Value *resultOf(const PHINode &phi) const {
    Value *value = phi.getIncomingValue(0);
    for (const auto &[carried, last] : reached_)
      if (value == carried->getIncomingValueForBlock(loop_.getLoopLatch()))
        return last;
    return loop_.isLoopInvariant(value) ? value : nullptr;
  }

  void startPartials(unsigned size) {
    group_.partials.clear();
    for (const Carried &reduction : model_.reductions) {
      Value *identity = getRecurrenceIdentity(reduction.operation, reduction.phi->getType(), {});
      Value *start =
          plan_.isJam || countsTruths(reduction) ? identity : ir_.CreateVectorSplat(size, identity);
      // A hash so far is the last lane's, whose weight is 1.
      if (reduction.multiplier != 1)
        start = ir_.CreateInsertElement(start, std::exchange(reached_[reduction.phi], identity), size - 1);
      std::vector<AllocaInst *> &parts = group_.partials.emplace_back(plan_.isJam ? size : 1);
      for (AllocaInst *&part : parts)
        ir_.CreateStore(start, part = variables_.make(start->getType()));
    }
  }

  /// Fewer iterations than a whole group's are `left`, so their number fits a byte.
  LaneGroup partialGroup(const VectorBody &body, Value *left) {
    Value *numbers = ir_.CreateStepVector(FixedVectorType::get(ir_.getInt8Ty(), group_.size));
    return {.model = model_,
            .body = body,
            .preamble = preamble_,
            .loops = group_.loops,
            .variables = variables_,
            .size = group_.size,
            .isForRemainder = true,
            .first = group_.first,
            .mask = ir_.CreateICmpULT(
                numbers, ir_.CreateVectorSplat(group_.size, ir_.CreateTrunc(left, ir_.getInt8Ty()))),
            .partials = group_.partials,
            .carried = group_.carried};
  }

  /// Returns how many iterations are done after the stage.
  Value *addStage(const GroupedLoop::Stage &stage, Value *isSafe, Value *done, Value *limit) {
    const unsigned groupSize = stage.size;
    Value *size = ir_.getInt64(groupSize);
    Value *left = ir_.CreateSelect(isSafe, ir_.CreateSub(limit, done), ir_.getInt64(0));
    Value *end = ir_.CreateAdd(done, stage.masked ? left : ir_.CreateMul(ir_.CreateUDiv(left, size), size));
    startPartials(groupSize);
    BasicBlock *body = BasicBlock::Create(ir_.getContext(), "", &function_, preamble_.header);
    BasicBlock *after = BasicBlock::Create(ir_.getContext(), "", &function_, preamble_.header);
    BasicBlock *before = ir_.GetInsertBlock();
    ir_.CreateCondBr(ir_.CreateICmpEQ(end, done), after, body);
    ir_.SetInsertPoint(body);
    PHINode *first = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    first->addIncoming(done, before);
    group_.size = groupSize;
    group_.isForRemainder = groupSize < plan_.stages.front().size;
    group_.first = first;
    if (stage.masked)
      writeVectors(ir_, partialGroup(*stage.masked, ir_.CreateSub(end, first)));
    else
      (plan_.isJam ? writeJammed : writeVectors)(ir_, group_);
    Value *next = ir_.CreateNUWAdd(first, size);
    first->addIncoming(next, ir_.GetInsertBlock());
    ir_.CreateCondBr(stage.masked ? ir_.CreateICmpUGE(next, end) : ir_.CreateICmpEQ(next, end), after, body)
        ->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));

    ir_.SetInsertPoint(after);
    for (const auto &[reduction, parts] : zip(model_.reductions, group_.partials))
      for (AllocaInst *part : parts) {
        Value *value = ir_.CreateLoad(part->getAllocatedType(), part);
        if (reduction.multiplier != 1)
          value = ir_.CreateMul(value, weightsOf(reduction, groupSize));
        Value *&total = reached_[reduction.phi];
        total = combine(
            ir_, reduction.operation, total,
            value->getType()->isVectorTy() ? createSimpleReduction(ir_, value, reduction.operation) : value);
      }
    return end;
  }

  const GroupedLoop &plan_;
  const NestModel &model_;
  const Preamble &preamble_;
  const Loop &loop_;
  Function &function_;
  IRBuilder<> ir_;
  Variables variables_;
  LaneGroup group_;
  /// What each phi of the header that is no induction has reached, after the stages so far.
  MapVector<PHINode *, Value *> reached_;
};

} // namespace

Constant *weightsOf(const Carried &hash, unsigned size) {
  SmallVector<Constant *> weights(size);
  for (std::uint64_t power = 1; Constant *&weight : reverse(weights))
    weight =
        ConstantInt::get(hash.phi->getType(), std::exchange(power, power * hash.multiplier), false, true);
  return ConstantVector::get(weights);
}

std::vector<Value *> LaneGroup::readDelayed(IRBuilder<> &ir, std::size_t index) const {
  const Carried &delayed = model.delayed[index];
  AllocaInst *variable = carried.lookup(delayed.phi);
  std::vector<Value *> values{ir.CreateLoad(delayed.phi->getType(), variable)};
  for (unsigned turn = 0; turn < size; ++turn) {
    Value *address = preamble.delayed[index].at(ir, ir.CreateAdd(first, ir.getInt64(turn)));
    LoadInst *load = ir.CreateAlignedLoad(delayed.load->getType(), address, delayed.load->getAlign());
    copyMetadata(model.declaresScopes, *delayed.load, *load);
    values.push_back(load);
  }
  ir.CreateStore(values.back(), variable);
  values.pop_back();
  return values;
}

void emit(const GroupsPlan &plan, FunctionAnalysisManager &analyses) {
  Function &function = *plan.loops.front().model->loop->getHeader()->getParent();
  std::vector<Preamble> preambles;
  for (const GroupedLoop &each : plan.loops)
    preambles.push_back(writePreamble(each, analyses.getResult<ScalarEvolutionAnalysis>(function)));
  // A partial sum may overflow where the whole does not.
  for (const GroupedLoop &each : plan.loops) {
    for (const Carried &reduction : each.model->reductions)
      for_each(reduction.chain, std::mem_fn(&Instruction::dropPoisonGeneratingAnnotations));
    for (const NestModel::Scan &scan : each.model->scans)
      for_each(scan.cycle, std::mem_fn(&Instruction::dropPoisonGeneratingAnnotations));
  }
  // No vectorised loop is inside another, so each is still as its plan saw it.
  const LoopInfo &planned = analyses.getResult<LoopAnalysis>(function);
  for (const auto &[each, preamble] : zip(plan.loops, preambles))
    if (!each.isJam)
      Grouper(each, each.body, preamble, planned).run();
  // A jam repeats whatever the loops inside it have become.
  for (const auto &[each, preamble] : zip(plan.loops, preambles))
    if (each.isJam) {
      canonicalise(function, analyses);
      const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
      Loop &loop = *loops.getLoopFor(preamble.header);
      const VectorBody body{
          &loop, findLanes(loop, loops, analyses.getResult<DominatorTreeAnalysis>(function), each.handedOn)};
      Grouper(each, body, preamble, loops).run();
    }
}

} // namespace looptune
