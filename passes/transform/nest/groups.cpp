// The loops over groups, and how the original takes over from them.
#include "passes/ir/metadata.h"
#include "passes/transform/nest/plan.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace looptune {
namespace {

Value *combine(IRBuilder<> &ir, RecurKind kind, Value *one, Value *other) {
  return RecurrenceDescriptor::isMinMaxRecurrenceKind(kind)
             ? createMinMaxOp(ir, kind, one, other)
             : ir.CreateBinOp(static_cast<Instruction::BinaryOps>(RecurrenceDescriptor::getOpcode(kind)), one,
                              other);
}

class Grouper {
public:
  Grouper(const NestPlan &plan, Loop &loop, const LoopInfo &loops, const Lanes &lanes)
      : plan_(plan), loop_(loop), function_(*plan.header->getParent()), ir_(function_.getContext()),
        group_{plan, loop, loops, lanes} {}

  void run() {
    BasicBlock *before = loop_.getLoopPreheader();
    BasicBlock *exit = loop_.getExitBlock();
    BasicBlock *rest = before->splitBasicBlock(before->getTerminator());
    before->getTerminator()->eraseFromParent();
    ir_.SetInsertPoint(before);
    ir_.SetCurrentDebugLocation(loop_.getLoopLatch()->getTerminator()->getDebugLoc());
    const auto newVariable = [&](Type *type) {
      return variables_.emplace_back(IRBuilder<>(&function_.getEntryBlock().front()).CreateAlloca(type));
    };
    group_.newVariable = newVariable;
    for (const NestModel::Reduction &reduction : plan_.model.reductions)
      totals_.push_back(reduction.phi->getIncomingValueForBlock(rest));
    for (const PHINode *phi : plan_.model.tail.phis)
      ir_.CreateStore(tailValues_.emplace_back(phi->getIncomingValueForBlock(rest)),
                      group_.carried.emplace_back(newVariable(phi->getType())));

    // Any other result is the last iteration's, which the original must then run.
    const bool mayEndEarly =
        all_of(exit->phis(), [&](const PHINode &phi) { return resultOf(phi) != nullptr; });
    Value *limit = ir_.CreateSub(plan_.trips, ir_.getInt64(mayEndEarly ? 0 : 1));
    Value *done = ir_.getInt64(0);
    for (const NestPlan::Stage &stage : plan_.stages)
      done = addStage(stage, done, limit);

    SmallVector<Value *> starts;
    for (std::size_t index = 0; index < plan_.steps.size(); ++index)
      starts.push_back(group_.inductionAt(ir_, index, done));
    for (const auto &[induction, start] : zip(plan_.model.inductions, starts))
      induction.first->setIncomingValueForBlock(rest, start);
    for (const auto &[reduction, total] : zip(plan_.model.reductions, totals_))
      reduction.phi->setIncomingValueForBlock(rest, total);
    for (const auto &[phi, variable, value] : zip(plan_.model.tail.phis, group_.carried, tailValues_))
      phi->setIncomingValueForBlock(rest, value = ir_.CreateLoad(phi->getType(), variable));
    if (mayEndEarly) {
      for (PHINode &phi : exit->phis())
        phi.addIncoming(resultOf(phi), ir_.GetInsertBlock());
      ir_.CreateCondBr(ir_.CreateICmpEQ(done, plan_.trips), exit, rest);
    } else {
      ir_.CreateBr(rest);
    }
    DominatorTree dominators(function_);
    PromoteMemToReg(variables_, dominators);
  }

private:
  /// What a phi after the loop is if the groups have done all the work. Null if they do not compute it.
  [[nodiscard]] Value *resultOf(const PHINode &phi) const {
    Value *value = phi.getIncomingValue(0);
    for (const auto &[reduction, total] : zip(plan_.model.reductions, totals_))
      if (value == reduction.phi->getIncomingValueForBlock(loop_.getLoopLatch()))
        return total;
    for (const auto &[carried, last] : zip(plan_.model.tail.phis, tailValues_))
      if (value == carried->getIncomingValueForBlock(loop_.getLoopLatch()))
        return last;
    return loop_.isLoopInvariant(value) ? value : nullptr;
  }

  void startPartials(unsigned size) {
    const bool vectors = plan_.kind == NestPlan::Kind::Vectorize;
    group_.partials.clear();
    for (const NestModel::Reduction &reduction : plan_.model.reductions) {
      Value *identity = getRecurrenceIdentity(reduction.kind, reduction.phi->getType(), {});
      Value *start = vectors ? ir_.CreateVectorSplat(size, identity) : identity;
      std::vector<AllocaInst *> &parts = group_.partials.emplace_back(vectors ? 1 : size);
      for (AllocaInst *&part : parts)
        ir_.CreateStore(start, part = group_.newVariable(start->getType()));
    }
  }

  /// Returns how many iterations are done after the stage.
  Value *addStage(const NestPlan::Stage &stage, Value *done, Value *limit) {
    Value *size = ir_.getInt64(stage.size);
    Value *left = ir_.CreateSelect(stage.isSafe, ir_.CreateSub(limit, done), ir_.getInt64(0));
    Value *end = ir_.CreateAdd(done, ir_.CreateMul(ir_.CreateUDiv(left, size), size));
    startPartials(stage.size);
    BasicBlock *body = BasicBlock::Create(ir_.getContext(), "", &function_, plan_.header);
    BasicBlock *after = BasicBlock::Create(ir_.getContext(), "", &function_, plan_.header);
    BasicBlock *before = ir_.GetInsertBlock();
    ir_.CreateCondBr(ir_.CreateICmpEQ(end, done), after, body);
    ir_.SetInsertPoint(body);
    PHINode *first = ir_.CreatePHI(ir_.getInt64Ty(), 2);
    first->addIncoming(done, before);
    group_.size = stage.size;
    group_.first = first;
    (plan_.kind == NestPlan::Kind::Vectorize ? writeVectors : writeJammed)(ir_, group_);
    Value *next = ir_.CreateNUWAdd(first, size);
    first->addIncoming(next, ir_.GetInsertBlock());
    ir_.CreateCondBr(ir_.CreateICmpEQ(next, end), after, body)
        ->setMetadata(LLVMContext::MD_loop, untouchedLoopId(ir_.getContext()));

    ir_.SetInsertPoint(after);
    for (const auto &[reduction, parts, total] : zip(plan_.model.reductions, group_.partials, totals_))
      for (AllocaInst *part : parts) {
        Value *value = ir_.CreateLoad(part->getAllocatedType(), part);
        total = combine(ir_, reduction.kind, total,
                        value->getType()->isVectorTy() ? createSimpleReduction(ir_, value, reduction.kind)
                                                       : value);
      }
    return end;
  }

  const NestPlan &plan_;
  Loop &loop_;
  Function &function_;
  IRBuilder<> ir_;
  Group group_;
  std::vector<AllocaInst *> variables_;
  /// Each reduction's value after the stages so far.
  std::vector<Value *> totals_;
  /// The tail's phis, before the stages and then after them.
  std::vector<Value *> tailValues_;
};

} // namespace

Value *advance(IRBuilder<> &ir, Value *start, Value *step, Value *count) {
  Value *moved = ir.CreateMul(ir.CreateZExtOrTrunc(count, step->getType()), step);
  return start->getType()->isPtrOrPtrVectorTy() ? ir.CreatePtrAdd(start, moved) : ir.CreateAdd(start, moved);
}

Value *Group::inductionAt(IRBuilder<> &ir, std::size_t index, Value *iteration) const {
  const PHINode &phi = *plan.model.inductions[index].first;
  const auto *type = dyn_cast<VectorType>(iteration->getType());
  const auto spread = [&](Value *value) {
    return type ? ir.CreateVectorSplat(type->getElementCount(), value) : value;
  };
  Value *start = spread(phi.getIncomingValue(loop.contains(phi.getIncomingBlock(0)) ? 1 : 0));
  Value *step = spread(plan.steps[index]);
  return advance(ir, start, step, iteration);
}

void Group::writeTails(IRBuilder<> &ir, function_ref<Value *(Value *, unsigned)> valueIn) const {
  const NestModel::Tail &tail = plan.model.tail;
  for (unsigned turn = 0; turn < size; ++turn) {
    DenseMap<const Value *, Value *> own;
    const auto valueOf = [&](Value *value) {
      return own.contains(value) ? own[value] : loop.isLoopInvariant(value) ? value : valueIn(value, turn);
    };
    for (const auto &[phi, variable] : zip(tail.phis, carried))
      own[phi] = ir.CreateLoad(phi->getType(), variable);
    for (const Instruction *step : tail.steps) {
      Instruction *copy = step->clone();
      for (Use &use : copy->operands())
        use.set(valueOf(use));
      own[step] = ir.Insert(copy);
      copy->setDebugLoc(step->getDebugLoc());
    }
    for (const auto &[phi, variable] : zip(tail.phis, carried))
      ir.CreateStore(valueOf(phi->getIncomingValueForBlock(loop.getLoopLatch())), variable);
  }
}

void copyMetadata(const NestModel &model, const Instruction &from, Instruction &to) {
  const MDNode *id = from.getMetadata(LLVMContext::MD_loop);
  AAMDNodes tags = from.getAAMetadata();
  to.dropUnknownNonDebugMetadata();
  if (model.declaresScopes)
    tags.Scope = tags.NoAlias = nullptr;
  to.setAAMetadata(tags);
  if (id)
    to.setMetadata(LLVMContext::MD_loop,
                   makeLoopId(to.getContext(), SmallVector<Metadata *>(drop_begin(id->operands()))));
}

MDNode *untouchedLoopId(LLVMContext &context) {
  return makeLoopId(context,
                    {MDNode::get(context, MDString::get(context, release::key::noTransformsUnasked))});
}

void applyPlan(const NestPlan &plan, Loop &loop, const LoopInfo &loops, const Lanes &lanes) {
  Grouper(plan, loop, loops, lanes).run();
}

} // namespace looptune
