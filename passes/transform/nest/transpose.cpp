#include "passes/transform/nest/transpose.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

using namespace llvm;

namespace looptune {
namespace {

/// Shuffles are cheap only within this many bytes of a register.
constexpr unsigned blockBytes = 16;

/// A vector whose every lane is loaded by itself.
struct Column {
  InsertElementInst *vector = nullptr;
  SmallVector<LoadInst *> lanes;

  [[nodiscard]] unsigned bytes() const {
    return lanes[0]->getDataLayout().getTypeStoreSize(lanes[0]->getType());
  }
  [[nodiscard]] unsigned perBlock() const { return blockBytes / bytes(); }
};

/// The columns of a block, in order, that could be transposed.
std::vector<Column> columnsIn(BasicBlock &block) {
  std::vector<Column> columns;
  for (Instruction &instruction : block) {
    Column column{dyn_cast<InsertElementInst>(&instruction)};
    if (!column.vector || !is_contained({32U, 64U}, instruction.getType()->getScalarSizeInBits()))
      continue;
    for (unsigned lane = 0; lane < cast<FixedVectorType>(instruction.getType())->getNumElements(); ++lane)
      column.lanes.push_back(dyn_cast_or_null<LoadInst>(findScalarElement(column.vector, lane)));
    if (all_of(
            column.lanes,
            [&](const LoadInst *load) { return load && load->isSimple() && load->getParent() == &block; }) &&
        column.lanes.size() % column.perBlock() == 0)
      columns.push_back(std::move(column));
  }
  return columns;
}

/// Square blocks lie side by side in the vectors. Each round interleaves two rows, as `unpcklps` and
/// `unpckhps` do.
SmallVector<Value *> transposed(IRBuilder<> &ir, SmallVector<Value *> rows, int lanes) {
  const int side = static_cast<int>(rows.size());
  for (int round = 1; round < side; round *= 2) {
    SmallVector<Value *> next;
    for (int row = 0; row < side; ++row) {
      SmallVector<int> mask;
      for (int lane = 0; lane < lanes; ++lane)
        mask.push_back((lane / side * side) + (row % 2 * side / 2) + (lane % side / 2) + (lane % 2 * lanes));
      next.push_back(ir.CreateShuffleVector(rows[row / 2], rows[(row / 2) + (side / 2)], mask));
    }
    rows = std::move(next);
  }
  return rows;
}

class Transposer {
public:
  Transposer(Function &function, FunctionAnalysisManager &analyses)
      : function_(function), analyses_(analyses),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function)) {}

  void run(Loop &loop) {
    constexpr std::size_t mostInstructions = 600;
    BasicBlock &body = *loop.getHeader();
    unsigned count = 0;
    for (const Column &column : columnsIn(body))
      if (const auto *moving = dyn_cast<SCEVAddRecExpr>(addressOf(column, 0));
          moving && moving->getLoop() == &loop &&
          moving->getOperand(1) == evolution_.getConstant(moving->getOperand(1)->getType(), column.bytes()))
        count = std::max(count, column.perBlock());
    if (count == 0 || body.size() > mostInstructions)
      return;
    UnrollLoop(
        &loop,
        {.Count = count, .Runtime = true, .AllowExpensiveTripCount = true, .SCEVExpansionBudget = UINT_MAX},
        &get<LoopAnalysis>(), &evolution_, &get<DominatorTreeAnalysis>(), &get<AssumptionAnalysis>(),
        &get<TargetIRAnalysis>(), nullptr, true);
    for (BasicBlock &block : function_)
      combineIn(block);
  }

private:
  template <typename Analysis>
  Analysis::Result &get() const {
    return analyses_.getResult<Analysis>(function_);
  }

  [[nodiscard]] const SCEV *addressOf(const Column &column, std::size_t lane) const {
    return evolution_.getSCEV(column.lanes[lane]->getPointerOperand());
  }

  /// Whether each lane of `later` reads the element `distance` after that of `first`, and could do so with
  /// it.
  [[nodiscard]] bool continues(const Column &first, const Column &later, unsigned distance) const {
    if (later.vector->getType() != first.vector->getType() || later.vector->use_empty() ||
        !first.vector->comesBefore(later.vector))
      return false;
    return all_of(seq(first.lanes.size()), [&](std::size_t lane) {
      const auto apart = evolution_.computeConstantDifference(addressOf(later, lane), addressOf(first, lane));
      return apart && *apart == std::uint64_t{distance} * first.bytes() &&
             isUndisturbed(*first.lanes[lane], *first.vector) &&
             isUndisturbed(*later.lanes[lane], *first.vector);
    });
  }

  /// Whether the load would run, and read the same, at that other place in its block.
  [[nodiscard]] bool isUndisturbed(const LoadInst &load, const Instruction &place) const {
    const auto [from, to] = load.comesBefore(&place)
                                ? std::pair<const Instruction *, const Instruction *>(&load, &place)
                                : std::pair<const Instruction *, const Instruction *>(&place, &load);
    return all_of(make_range(from->getIterator(), to->getIterator()), [&](const Instruction &each) {
      return isGuaranteedToTransferExecutionToSuccessor(&each) &&
             (!each.mayWriteToMemory() ||
              !isModSet(get<AAManager>().getModRefInfo(&each, MemoryLocation::get(&load))));
    });
  }

  void combineIn(BasicBlock &block) const {
    const std::vector<Column> columns = columnsIn(block);
    for (const Column &first : columns) {
      SmallVector<const Column *> run{&first};
      for (const Column &later : columns)
        if (run.size() < first.perBlock() && continues(first, later, run.size()))
          run.push_back(&later);
      if (run.size() == first.perBlock() && !first.vector->use_empty())
        combine(run);
    }
  }

  static void combine(ArrayRef<const Column *> run) {
    const Column &first = *run.front();
    IRBuilder<> ir(first.vector);
    SmallVector<Value *> rows;
    for (std::size_t row = 0; row < run.size(); ++row) {
      SmallVector<Value *> parts;
      for (std::size_t lane = row; lane < first.lanes.size(); lane += run.size()) {
        LoadInst *load = first.lanes[lane];
        parts.push_back(ir.CreateAlignedLoad(FixedVectorType::get(load->getType(), run.size()),
                                             load->getPointerOperand(), load->getAlign()));
      }
      rows.push_back(parts.size() > 1 ? concatenateVectors(ir, parts) : parts[0]);
    }
    for (const auto &[column, vector] : zip(run, transposed(ir, rows, static_cast<int>(first.lanes.size()))))
      column->vector->replaceAllUsesWith(vector);
  }

  Function &function_;
  FunctionAnalysisManager &analyses_;
  ScalarEvolution &evolution_;
};

} // namespace

void transposeLoads(Function &function, FunctionAnalysisManager &analyses) {
  Transposer transposer(function, analyses);
  auto loops = analyses.getResult<LoopAnalysis>(function).getLoopsInPreorder();
  erase_if(loops, [](const Loop *loop) { return loop->getNumBlocks() > 1; });
  for (Loop *loop : loops)
    transposer.run(*loop);
  analyses.invalidate(function, PreservedAnalyses::none());
}

} // namespace looptune
