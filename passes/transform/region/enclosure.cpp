#include "passes/transform/region/enclosure.h"

#include "passes/ir/attach.h"
#include "passes/ir/metadata.h"
#include "passes/model/siblings.h"
#include "support/llvm_release.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr const char *enclosureKey = "looptune.enclosure";

/// The tests of trip counts stay with their loop.
void moveGuards(Loop &first, Loop &around) {
  const Hint hint = readHint(first.getLoopID());
  Settings guards = guardsOf(readSettings(hint));
  const Settings own{.minTrips = guards.minTrips, .maxTrips = guards.maxTrips, .enclosed = true};
  guards.minTrips = 1;
  guards.maxTrips = guards.siblings = 0;
  around.setLoopID(first.getLoopID());
  removeProperties(around, [](std::string_view key) {
    // The siblings may be two calls of one procedure, whose tags hold only within each.
    return key == caseKey || key == ownTagsKey || key.starts_with(release::key::prefix);
  });
  attachHint(around, toHint(guards));
  LLVMContext &context = first.getHeader()->getContext();
  addProperty(around, MDNode::get(context, MDString::get(context, enclosureKey)));
  attachHint(first, behindGuards(own, hint));
}

} // namespace

OrRefusal<BranchInst *> enclose(Loop &first, unsigned count, FunctionAnalysisManager &analyses) {
  BasicBlock *ownHeader = first.getHeader();
  Function &function = *ownHeader->getParent();
  const LoopInfo &loops = analyses.getResult<LoopAnalysis>(function);
  const std::vector<Loop *> siblings = siblingsFrom(first, count, loops);
  const Loop &last = *siblings.back();
  BasicBlock *exiting = last.getExitingBlock();
  BasicBlock *exit = last.getExitBlock();
  if (siblings.size() < count || !first.getLoopPreheader() || !exiting || !exit ||
      !isa<BranchInst>(exiting->getTerminator()))
    return cause::noSiblings;
  BasicBlock *start = analyses.getResult<DominatorTreeAnalysis>(function).findNearestCommonDominator(
      first.getLoopPreheader(), last.getHeader());
  if (loops.getLoopFor(start) != first.getParentLoop() || !isa<BranchInst>(start->getTerminator()))
    return cause::noSiblings;
  BasicBlock *header = start->splitBasicBlock(start->getTerminator());
  BasicBlock *end = SplitBlockPredecessors(exit, exiting, "");
  auto *latch = BranchInst::Create(header, exit, ConstantInt::getFalse(function.getContext()));
  ReplaceInstWithInst(end->getTerminator(), latch);
  analyses.invalidate(function, PreservedAnalyses::none());
  const LoopInfo &after = analyses.getResult<LoopAnalysis>(function);
  moveGuards(*after.getLoopFor(ownHeader), *after.getLoopFor(header));
  return latch;
}

bool endsEnclosure(const BranchInst &latch) {
  return findOptionMDForLoopID(latch.getMetadata(LLVMContext::MD_loop), enclosureKey) != nullptr;
}

void dissolve(BranchInst &latch, FunctionAnalysisManager &analyses) {
  Function &function = *latch.getFunction();
  latch.getSuccessor(0)->removePredecessor(latch.getParent());
  ReplaceInstWithInst(&latch, BranchInst::Create(latch.getSuccessor(1)));
  analyses.invalidate(function, PreservedAnalyses::none());
}

} // namespace looptune
