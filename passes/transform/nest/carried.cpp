#include "passes/transform/nest/band.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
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

bool carryInMemory(Loop &loop, const NestModel &model, FunctionAnalysisManager &analyses) {
  Function &function = *loop.getHeader()->getParent();
  ScalarEvolution &evolution = analyses.getResult<ScalarEvolutionAnalysis>(function);
  SCEVExpander expander(evolution, "");
  Instruction *entry = loop.getLoopPreheader()->getTerminator();
  // Nothing may look at the element from the loop's start until the store.
  const auto mayDisturb = [&](const Instruction *access) {
    return loop.getParentLoop()->contains(access) &&
           !analyses.getResult<DominatorTreeAnalysis>(function).dominates(access->getParent(),
                                                                          entry->getParent());
  };
  SmallVector<std::pair<StoreInst *, const SCEV *>> homes;
  for (const auto &[instruction, access] : model.accesses) {
    auto *store = dyn_cast<StoreInst>(instruction);
    if (store &&
        analyses.getResult<LoopAnalysis>(function).getLoopFor(store->getParent()) == loop.getParentLoop() &&
        analyses.getResult<PostDominatorTreeAnalysis>(function).dominates(store->getParent(),
                                                                          loop.getExitBlock()) &&
        expander.isSafeToExpandAt(access.address, entry) && none_of(model.conflicts, [&](const auto &pair) {
          return (pair.first == store) != (pair.second == store) &&
                 mayDisturb(pair.first == store ? pair.second : pair.first);
        }))
      homes.emplace_back(store, access.address);
  }
  SmallVector<PHINode *> carried;
  for (PHINode &phi : loop.getHeader()->phis())
    if (!stepOf(phi, loop, evolution))
      carried.push_back(&phi);
  SmallVector<std::tuple<PHINode *, Value *, StoreInst *>> moves;
  for (PHINode *phi : carried)
    if (auto *home =
            find_if(homes, [&](const auto &each) { return getLoadStoreType(each.first) == phi->getType(); });
        home != homes.end()) {
      moves.emplace_back(phi, expander.expandCodeFor(home->second, nullptr, entry), home->first);
      homes.erase(home);
    }
  expander.clear();
  for (const auto &[phi, address, home] : moves)
    moveToMemory(*phi, loop, address, *home);
  if (!moves.empty())
    evolution.forgetAllLoops();
  return !moves.empty();
}

} // namespace looptune
