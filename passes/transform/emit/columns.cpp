#include "passes/transform/emit/columns.h"

#include "passes/ir/metadata.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

/// An access's mark has its lane, and once it is settled also a node that stands for its loop.
constexpr const char *laneKey = "looptune.lane";
constexpr const char *withinGroupKey = "looptune.within_group";

/// 0 unless the value is a vector of 32-bit or 64-bit numbers.
unsigned lanesOf(const Value &value) {
  const auto *type = dyn_cast<FixedVectorType>(value.getType());
  return type && is_contained({32U, 64U}, type->getScalarSizeInBits()) ? type->getNumElements() : 0;
}

/// `one` must be a load or a store.
bool areApart(const Instruction &one, const Instruction &other, ScalarEvolution &evolution) {
  const MDNode *ours = one.getMetadata(laneKey);
  const MDNode *theirs = other.getMetadata(laneKey);
  if (!ours || !theirs || ours->getOperand(1) != theirs->getOperand(1))
    return false;
  if (ours != theirs)
    return true;
  const auto addressOf = [&](const Instruction &access) {
    return evolution.getSCEV(const_cast<Value *>(getLoadStorePointerOperand(&access)));
  };
  const auto sizeOf = [](const Instruction &access) {
    return static_cast<std::int64_t>(access.getDataLayout().getTypeStoreSize(getLoadStoreType(&access)));
  };
  const std::optional<APInt> ahead = evolution.computeConstantDifference(addressOf(one), addressOf(other));
  return ahead && (ahead->sge(sizeOf(other)) || ahead->sle(-sizeOf(one)));
}

} // namespace

std::vector<Column> loadedColumnsIn(BasicBlock &block) {
  std::vector<Column> columns;
  for (Instruction &instruction : block) {
    Column column{&instruction};
    for (unsigned lane = 0; isa<InsertElementInst>(instruction) && lane < lanesOf(instruction); ++lane) {
      auto *load = dyn_cast_or_null<LoadInst>(findScalarElement(&instruction, lane));
      if (!load || !load->isSimple() || load->getParent() != &block)
        break;
      column.lanes.push_back(load);
    }
    if (!column.lanes.empty() && column.lanes.size() == lanesOf(instruction))
      columns.push_back(std::move(column));
  }
  return columns;
}

std::vector<Column> storedColumnsIn(BasicBlock &block) {
  std::vector<Column> columns;
  for (Instruction &instruction : block) {
    Value *vector = nullptr;
    std::uint64_t lane = 0;
    if (!match(&instruction, m_Store(m_ExtractElt(m_Value(vector), m_ConstantInt(lane)), m_Value())) ||
        !cast<StoreInst>(instruction).isSimple())
      continue;
    if (lane == 0)
      columns.push_back({vector});
    if (!columns.empty() && columns.back().vector == vector && columns.back().lanes.size() == lane)
      columns.back().lanes.push_back(&instruction);
  }
  std::erase_if(columns, [](const Column &each) { return each.lanes.size() != lanesOf(*each.vector); });
  return columns;
}

void markLane(Instruction &access, unsigned lane) {
  Constant *number = ConstantInt::get(Type::getInt32Ty(access.getContext()), lane);
  access.setMetadata(laneKey, MDNode::get(access.getContext(), ConstantAsMetadata::get(number)));
}

void markWithinGroup(Instruction &latch) {
  LLVMContext &context = latch.getContext();
  SmallVector<Metadata *> properties{MDNode::get(context, MDString::get(context, withinGroupKey))};
  if (const MDNode *id = latch.getMetadata(LLVMContext::MD_loop))
    properties.insert(properties.begin(), std::next(id->op_begin()), id->op_end());
  latch.setMetadata(LLVMContext::MD_loop, makeLoopId(context, properties));
}

void settleMarks(Function &function, const LoopInfo &loops) {
  LLVMContext &context = function.getContext();
  for (BasicBlock &block : function) {
    const Loop *loop = loops.getLoopFor(&block);
    MDNode *identity = loop && loop->getNumBlocks() == 1 && findOptionMDForLoop(loop, withinGroupKey)
                           ? MDNode::getDistinct(context, {})
                           : nullptr;
    for (Instruction &each : block)
      if (const MDNode *mark = each.getMetadata(laneKey))
        each.setMetadata(laneKey, identity && isa<LoadInst, StoreInst>(each)
                                      ? MDNode::get(context, {mark->getOperand(0), identity})
                                      : nullptr);
  }
  for (Loop *loop : loops.getLoopsInPreorder())
    removeProperties(*loop, [](std::string_view key) { return key == withinGroupKey; });
}

void copyMark(ArrayRef<Value *> from, Instruction &to) {
  const auto marks =
      map_range(from, [](const Value *each) { return cast<Instruction>(each)->getMetadata(laneKey); });
  if (all_equal(marks))
    to.setMetadata(laneKey, *marks.begin());
}

void removeMarks(Function &function) {
  for (Instruction &each : instructions(function))
    each.setMetadata(laneKey, nullptr);
}

bool mayMove(const Instruction &access, const Instruction &place, AAResults &aliases,
             ScalarEvolution &evolution) {
  const auto passed = access.comesBefore(&place)
                          ? make_range(std::next(access.getIterator()), std::next(place.getIterator()))
                          : make_range(place.getIterator(), access.getIterator());
  const ModRefInfo harmful = isa<StoreInst>(access) ? ModRefInfo::ModRef : ModRefInfo::Mod;
  return all_of(passed, [&](const Instruction &each) {
    const bool matters = isa<StoreInst>(access) ? each.mayReadOrWriteMemory() : each.mayWriteToMemory();
    return isGuaranteedToTransferExecutionToSuccessor(&each) &&
           (!matters || areApart(access, each, evolution) ||
            isNoModRef(aliases.getModRefInfo(&each, MemoryLocation::get(&access)) & harmful));
  });
}

} // namespace looptune
