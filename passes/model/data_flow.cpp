#include "passes/model/data_flow.h"

#include "passes/ir/catalog.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace looptune {
namespace {

Instructions dependents(Instructions seeds, const Loop &loop) {
  addUsers(seeds, loop);
  return seeds;
}

/// Whether `matches` holds for an instruction that depends on a load whose address moves with its loop.
bool anyUseOfData(Module &module, function_ref<bool(const Instruction &, const Instructions &)> matches) {
  bool found = false;
  for (Function &function : module)
    forEachKeyedLoop(function, [&](Loop &loop, LoopKey) {
      Instructions loads;
      for (Instruction *moving : dependents({from_range, make_pointer_range(loop.getHeader()->phis())}, loop))
        if (moving->mayReadFromMemory())
          loads.insert(moving);
      const Instructions data = dependents(loads, loop);
      found |= any_of(data, [&](const Instruction *each) { return matches(*each, data); });
    });
  return found;
}

bool isData(Value *value, const Instructions &data) {
  return data.contains(dyn_cast<Instruction>(value));
}

} // namespace

void addUsers(Instructions &values, const Loop &loop) {
  for (std::size_t next = 0; next < values.size(); ++next)
    for (User *user : values[next]->users())
      if (loop.contains(cast<Instruction>(user)))
        values.insert(cast<Instruction>(user));
}

bool isHeaderPhi(const Value *value, const Loop &loop) {
  return isa<PHINode>(value) && cast<PHINode>(value)->getParent() == loop.getHeader();
}

Value *nextOf(const PHINode &phi, const Loop &loop) {
  return phi.getIncomingValueForBlock(loop.getLoopLatch());
}

Instructions sourcesOf(Value &value, const Loop &loop) {
  Instructions found;
  const auto add = [&](Value *each) {
    if (auto *instruction = dyn_cast<Instruction>(each); instruction && loop.contains(instruction))
      found.insert(instruction);
  };
  add(&value);
  for (std::size_t next = 0; next < found.size(); ++next)
    if (!isHeaderPhi(found[next], loop))
      for_each(found[next]->operand_values(), add);
  return found;
}

Instructions cycleOf(PHINode &phi, const Loop &loop) {
  // The search passes through other header phis, because a cycle may take several iterations to close.
  const Instructions after = dependents({from_range, ArrayRef<Instruction *>{&phi}}, loop);
  Instructions cycle;
  const auto addOperands = [&](const Instruction &instruction) {
    for (Value *operand : instruction.operands())
      if (operand != &phi && isData(operand, after))
        cycle.insert(cast<Instruction>(operand));
  };
  addOperands(phi);
  for (std::size_t next = 0; next < cycle.size(); ++next)
    addOperands(*cycle[next]);
  return cycle;
}

bool branchesOnData(Module &module, bool countSelects) {
  return anyUseOfData(module, [&](const Instruction &each, const Instructions &data) {
    return isa<BranchInst, SwitchInst>(each) ||
           (countSelects && isa<SelectInst>(each) && isData(each.getOperand(0), data));
  });
}

bool indexesByData(Module &module) {
  return anyUseOfData(module, [](const Instruction &each, const Instructions &data) {
    return isa<GetElementPtrInst>(each) &&
           any_of(drop_begin(each.operands()), [&](Value *index) { return isData(index, data); });
  });
}

bool declaresScopes(const Loop &loop) {
  return any_of(loop.blocks(),
                [](const BasicBlock *block) { return any_of(*block, IsaPred<NoAliasScopeDeclInst>); });
}

bool startsLoopAround(const BasicBlock *header, const BasicBlock *block, const LoopInfo &loops) {
  return loops.isLoopHeader(header) && loops.getLoopFor(header)->contains(block);
}

bool alwaysFollows(const BasicBlock *from, const BasicBlock *block, const Loop &nest, const LoopInfo &loops) {
  SetVector<const BasicBlock *> reached;
  reached.insert(from);
  for (std::size_t next = 0; next < reached.size(); ++next)
    for (const BasicBlock *to : successors(reached[next])) {
      if (to == block)
        continue;
      if (!nest.contains(to) || startsLoopAround(to, block, loops))
        return false;
      reached.insert(to);
    }
  return true;
}

} // namespace looptune
