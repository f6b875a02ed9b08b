#include "passes/transform/emit/emit.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace looptune {
namespace {

void moveToMemory(PHINode &phi, const Loop &loop, Value *address, const StoreInst &home) {
  IRBuilder<> ir(loop.getLoopPreheader()->getTerminator());
  const auto store = [&](BasicBlock *block) {
    ir.SetInsertPoint(block->getTerminator());
    ir.CreateAlignedStore(phi.getIncomingValueForBlock(block), address, home.getAlign())
        ->setAAMetadata(home.getAAMetadata());
  };
  const auto reload = [&](PHINode &old) {
    ir.SetInsertPoint(old.getParent()->getFirstNonPHIIt());
    LoadInst *load = ir.CreateAlignedLoad(old.getType(), address, home.getAlign());
    load->setAAMetadata(home.getAAMetadata());
    old.replaceAllUsesWith(load);
    old.eraseFromParent();
  };
  store(loop.getLoopPreheader());
  store(loop.getLoopLatch());
  for (PHINode &result : make_early_inc_range(loop.getExitBlock()->phis()))
    if (result.getIncomingValue(0) == phi.getIncomingValueForBlock(loop.getLoopLatch()))
      reload(result);
  reload(phi);
}

} // namespace

void emit(const AccumulatorsPlan &plan, FunctionAnalysisManager &analyses) {
  Loop &loop = *plan.loop;
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent());
  SCEVExpander expander(evolution, "");
  const auto addresses = to_vector(map_range(plan.moves, [&](const AccumulatorsPlan::Move &move) {
    return expander.expandCodeFor(move.address, nullptr, loop.getLoopPreheader()->getTerminator());
  }));
  expander.clear();
  for (const auto &[move, address] : zip(plan.moves, addresses))
    moveToMemory(*move.phi, loop, address, *move.home);
  evolution.forgetAllLoops();
}

} // namespace looptune
