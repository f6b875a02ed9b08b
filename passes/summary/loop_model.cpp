#include "passes/summary/loop_model.h"

#include "passes/hint/settings.h"
#include "passes/model/float_order.h"
#include "passes/source/source_names.h"
#include "passes/source/symbols/symbol_name.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

/// The count of the first exit that is no failed check. Null if there is none.
const SCEV *ownBoundOf(const Loop &loop, ScalarEvolution &evolution) {
  SmallVector<Loop::Edge> exits;
  loop.getExitEdges(exits);
  for (const auto &[from, to] : exits)
    if (const SCEV *taken = evolution.getExitCount(&loop, from);
        !isa<UnreachableInst>(to->getTerminator()) && !isa<SCEVCouldNotCompute>(taken))
      return taken;
  return nullptr;
}

template <typename Analysis>
auto &resultOf(FunctionAnalysisManager &analyses, const Loop &loop) {
  return analyses.getResult<Analysis>(*loop.getHeader()->getParent());
}

void addOnce(std::vector<std::string> &list, std::string name) {
  if (!name.empty() && !is_contained(list, name))
    list.push_back(std::move(name));
}

void noteInstruction(LoopModel &model, Instruction &instruction, const Loop &loop, SourceNames &names) {
  for (Value *operand : instruction.operand_values()) {
    const auto *source = dyn_cast<Instruction>(operand);
    if (source ? !loop.contains(source) : isa<Argument, GlobalVariable, ConstantExpr>(operand)) {
      model.closed = false;
      addOnce(model.inputs, names.find(*operand));
    }
  }
  if (any_of(instruction.users(), [&](const User *user) { return !loop.contains(cast<Instruction>(user)); }))
    addOnce(model.outputs, names.of(instruction));

  const auto *call = dyn_cast<CallBase>(&instruction);
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (!call || (intrinsic && (intrinsic->isAssumeLikeIntrinsic() || !intrinsic->mayReadOrWriteMemory())))
    return;
  const Function *callee = call->getCalledFunction();
  addOnce(model.calls, callee ? readableSymbol(callee->getName().str()) : "an unknown function");
  model.closed = false;
  if (call->mayReadOrWriteMemory() && model.memory.ivdepRefusal.empty())
    model.memory.ivdepRefusal = "the loop calls " + model.calls.back() + ", whose accesses cannot be seen";
}

/// The named integer induction that the test at the loop's end reads, or else the first.
std::string counterOf(const Loop &loop, const std::vector<Recurrence> &recurrences, SourceNames &names) {
  BasicBlock *latch = loop.getLoopLatch();
  ICmpInst *test = loop.getLatchCmpInst();
  std::string counter;
  for (const Recurrence &each : recurrences) {
    const std::string name = names.find(*each.phi);
    if (each.kind != Carried::Kind::Induction || !each.phi->getType()->isIntegerTy() || name.empty() ||
        name.ends_with("[]"))
      continue;
    if (counter.empty() ||
        (test && (is_contained(test->operand_values(), each.phi) ||
                  is_contained(test->operand_values(), each.phi->getIncomingValueForBlock(latch)))))
      counter = name;
  }
  return counter;
}

/// Writes what moves with an outer loop in terms of that loop's counter, if the source has a name for it.
struct InCounters : SCEVRewriteVisitor<InCounters> {
  InCounters(ScalarEvolution &evolution, SourceNames &names) : SCEVRewriteVisitor(evolution), names(names) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method): the visitor finds it by its name.
  const SCEV *visitAddRecExpr(const SCEVAddRecExpr *moving) {
    for (PHINode &phi : moving->getLoop()->getHeader()->phis()) {
      const auto *counter =
          phi.getType()->isIntegerTy() ? dyn_cast<SCEVAddRecExpr>(SE.getSCEV(&phi)) : nullptr;
      const SCEV *step = counter ? counter->getOperand(1) : nullptr;
      if (!step || !moving->isAffine() || !counter->isAffine() || names.find(phi).empty() ||
          !(step->isOne() || step->isAllOnesValue()))
        continue;
      const SCEV *done = SE.getMulExpr(step, SE.getMinusSCEV(SE.getUnknown(&phi), counter->getStart()));
      return visit(SE.getAddExpr(
          moving->getStart(),
          SE.getMulExpr(moving->getOperand(1), SE.getTruncateOrSignExtend(done, moving->getType()))));
    }
    return moving;
  }

  SourceNames &names;
};

} // namespace

LoopModel::LoopModel(Loop &loop, const Hint &written, FunctionAnalysisManager &analyses, SourceNames &names)
    : innermost(loop.isInnermost()),
      memory(loop, resultOf<ScalarEvolutionAnalysis>(analyses, loop), resultOf<AAManager>(analyses, loop),
             resultOf<DominatorTreeAnalysis>(analyses, loop), names),
      recurrences(findRecurrences(loop, resultOf<ScalarEvolutionAnalysis>(analyses, loop), names)),
      cost(loop, resultOf<ScalarEvolutionAnalysis>(analyses, loop),
           resultOf<TargetIRAnalysis>(analyses, loop)) {
  ScalarEvolution &evolution = resultOf<ScalarEvolutionAnalysis>(analyses, loop);
  const auto inWords = [&](const SCEV *taken) {
    return names.countOf(*InCounters(evolution, names).visit(taken));
  };
  constantTripCount = evolution.getSmallConstantTripCount(&loop);
  if (const SCEV *taken = evolution.getBackedgeTakenCount(&loop); !isa<SCEVCouldNotCompute>(taken))
    tripCount = constantTripCount > 0 ? std::to_string(constantTripCount) : inWords(taken);
  else if (taken = evolution.getSymbolicMaxBackedgeTakenCount(&loop);
           !isa<SCEVCouldNotCompute>(taken) &&
           (!isa<SCEVConstant>(taken) || evolution.getUnsignedRangeMax(taken).isIntN(30)))
    tripCount = "at most " + inWords(taken);

  const SCEV *most = evolution.getSymbolicMaxBackedgeTakenCount(&loop);
  constexpr std::size_t longestCount = 32;
  countIsNamed =
      !tripCount.empty() && tripCount.size() <= longestCount && !isa<SCEVCouldNotCompute>(most) &&
      !SCEVExprContains(most, [&](const SCEV *part) {
        return isa<SCEVAddRecExpr>(part) ||
               (isa<SCEVUnknown>(part) && names.find(*cast<SCEVUnknown>(part)->getValue()).empty());
      });
  // Each check of an index adds a term to the count, which can then not be read. The author's own bound can.
  if (const SCEV *own = tripCount.size() > longestCount ? ownBoundOf(loop, evolution) : nullptr)
    tripCount = std::min(tripCount, "at most " + inWords(own),
                         [](const auto &one, const auto &other) { return one.size() < other.size(); });
  countVaries =
      loop.getParentLoop() && evolution.hasLoopInvariantBackedgeTakenCount(&loop) &&
      evolution.hasComputableLoopEvolution(evolution.getBackedgeTakenCount(&loop), loop.getParentLoop());

  counter = counterOf(loop, recurrences, names);

  SmallVector<BasicBlock *> exiting;
  loop.getExitingBlocks(exiting);
  earlyExits = exiting.empty() ? 0 : exiting.size() - 1;
  for (BasicBlock *block : loop.blocks())
    for (Instruction &instruction : *block)
      noteInstruction(*this, instruction, loop, names);

  const FloatOrder order(loop);
  if (order.accumulator)
    reorders = "`" + names.of(*order.accumulator) + "` is accumulated in floating point";
  else if (order.relaxed)
    reorders = "the flags relax the loop's floating-point arithmetic";
  else if (order.carriesProduct)
    reorders = "it adds a product of the iteration before, which is fused only where the loop is unrolled";
  if (order.accumulator && mayNeed(written, Safety::Reassoc))
    reassocPermittedBy = "the loop's own pragma";
  else if (order.relaxed && !order.strict)
    reassocPermittedBy = "your floating-point flags or pragmas";
}

} // namespace looptune
