#include "passes/source/source_names.h"
#include "passes/transform/plan/band.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/ScalarEvolutionExpander.h>

using namespace llvm;

namespace looptune {

AccumulatorsPlan planAccumulators(const Model &model, const NestModel &nest, Loop &loop) {
  const SCEVExpander expander(model.get<ScalarEvolutionAnalysis>(), "");
  const Instruction *entry = loop.getLoopPreheader()->getTerminator();
  // Nothing may look at the element from the loop's start until the store.
  const auto mayDisturb = [&](const Instruction *access) {
    return loop.getParentLoop()->contains(access) &&
           !model.get<DominatorTreeAnalysis>().dominates(access->getParent(), entry->getParent());
  };
  SmallVector<AccumulatorsPlan::Move> homes;
  for (const auto &[instruction, access] : nest.accesses) {
    auto *store = dyn_cast<StoreInst>(instruction);
    if (store && model.get<LoopAnalysis>().getLoopFor(store->getParent()) == loop.getParentLoop() &&
        model.get<PostDominatorTreeAnalysis>().dominates(store->getParent(), loop.getExitBlock()) &&
        expander.isSafeToExpandAt(access.address, entry) && none_of(nest.conflicts, [&](const auto &pair) {
          return (pair.first == store) != (pair.second == store) &&
                 mayDisturb(pair.first == store ? pair.second : pair.first);
        }))
      homes.push_back({.home = store, .address = access.address});
  }
  AccumulatorsPlan plan{&loop};
  for (const Carried &carried : carriedBy(loop, model.get<ScalarEvolutionAnalysis>()))
    if (auto *free = find_if(
            homes, [&](const auto &each) { return getLoadStoreType(each.home) == carried.phi->getType(); });
        !carried.step && free != homes.end()) {
      plan.moves.emplace_back(*free).phi = carried.phi;
      homes.erase(free);
    }
  return plan;
}

std::vector<std::string> AccumulatorsPlan::describe(SourceNames &names) const {
  std::vector<std::string> lines;
  for (const Move &move : moves)
    lines.push_back("an accumulator waits in `" + names.of(objectOf(*move.home), "an array") + "`");
  return lines;
}

} // namespace looptune
