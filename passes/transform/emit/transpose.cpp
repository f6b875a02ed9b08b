#include "passes/transform/emit/transpose.h"

#include "passes/transform/emit/columns.h"

#include <llvm/Analysis/AssumptionCache.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/TargetTransformInfo.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/UnrollLoop.h>

using namespace llvm;

namespace looptune {
namespace {

/// Shuffles are cheap only within this many bytes of a register.
constexpr unsigned blockBytes = 16;

/// As many columns as a block has elements, by rising address.
using Run = SmallVector<Column *>;

/// 0 if the column's lanes do not fill whole blocks.
unsigned perBlock(const Column &column) {
  const unsigned count = blockBytes / column.bytes();
  return column.lanes.size() % count == 0 ? count : 0;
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

/// Gives a lane's wide access what is known of all the accesses that it stands for.
void describe(Instruction &wide, const Run &run, std::size_t lane) {
  const auto parts =
      to_vector(map_range(run, [&](const Column *each) -> Value * { return each->lanes[lane]; }));
  propagateMetadata(&wide, parts);
  copyMark(parts, wide);
}

/// The loads go where the run's column `first` is complete.
void loadTogether(const Run &run, const Column &first) {
  IRBuilder<> ir(cast<Instruction>(first.vector));
  const std::int64_t below = &first == run.front() ? 0 : blockBytes - first.bytes();
  Type *type = FixedVectorType::get(first.vector->getType()->getScalarType(), run.size());
  SmallVector<Value *> rows;
  for (std::size_t row = 0; row < run.size(); ++row) {
    SmallVector<Value *> parts;
    for (std::size_t lane = row; lane < first.lanes.size(); lane += run.size()) {
      Value *start = getLoadStorePointerOperand(first.lanes[lane]);
      LoadInst *wide =
          ir.CreateAlignedLoad(type, below == 0 ? start : ir.CreatePtrAdd(start, ir.getInt64(-below)),
                               getLoadStoreAlignment(run.front()->lanes[lane]));
      describe(*wide, run, lane);
      parts.push_back(wide);
    }
    rows.push_back(parts.size() > 1 ? concatenateVectors(ir, parts) : parts[0]);
  }
  for (const auto &[column, vector] : zip(run, transposed(ir, rows, static_cast<int>(first.lanes.size()))))
    column->vector->replaceAllUsesWith(vector);
}

void storeTogether(const Run &run, Instruction &place) {
  IRBuilder<> ir(&place);
  const Column &lowest = *run.front();
  const SmallVector<Value *> rows =
      transposed(ir, to_vector(map_range(run, [](const Column *each) { return each->vector; })),
                 static_cast<int>(lowest.lanes.size()));
  for (const auto &[lane, store] : enumerate(lowest.lanes)) {
    const std::size_t row = lane % run.size();
    Value *part = ir.CreateShuffleVector(rows[row], createSequentialMask(lane - row, run.size(), 0));
    describe(*ir.CreateAlignedStore(part, getLoadStorePointerOperand(store), getLoadStoreAlignment(store)),
             run, lane);
  }
  for (const Column *column : run)
    for_each(column->lanes, std::mem_fn(&Instruction::eraseFromParent));
}

class Transposer {
public:
  Transposer(Function &function, FunctionAnalysisManager &analyses)
      : function_(function), analyses_(analyses),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function)) {}

  /// False if the loop's lanes walk no rows.
  bool unroll(Loop &loop) const {
    constexpr std::size_t mostInstructions = 600;
    BasicBlock &body = *loop.getHeader();
    unsigned count = 0;
    for (const std::vector<Column> &columns : {loadedColumnsIn(body), storedColumnsIn(body)})
      for (const Column &column : columns)
        if (const auto *moving = dyn_cast<SCEVAddRecExpr>(addressOf(column, 0));
            moving && moving->getLoop() == &loop)
          if (const auto *step = dyn_cast<SCEVConstant>(moving->getOperand(1));
              step && step->getAPInt().abs() == column.bytes())
            count = std::max(count, perBlock(column));
    if (count == 0 || body.size() > mostInstructions)
      return false;
    UnrollLoop(
        &loop,
        {.Count = count, .Runtime = true, .AllowExpensiveTripCount = true, .SCEVExpansionBudget = UINT_MAX},
        &get<LoopAnalysis>(), &evolution_, &get<DominatorTreeAnalysis>(), &get<AssumptionAnalysis>(),
        &get<TargetIRAnalysis>(), nullptr, true);
    return true;
  }

  void combineIn(BasicBlock &block) const {
    SmallVector<WeakTrackingVH> unused;
    forEachRun(loadedColumnsIn(block), [&](const Run &run, const Column &first, const Column &) {
      if (!mayAllMove(run, *cast<Instruction>(first.vector)))
        return false;
      loadTogether(run, first);
      for (const Column *column : run)
        unused.emplace_back(column->vector);
      return true;
    });
    RecursivelyDeleteTriviallyDeadInstructionsPermissive(unused);
    forEachRun(storedColumnsIn(block), [&](const Run &run, const Column &, const Column &last) {
      if (!mayAllMove(run, *last.lanes.back()))
        return false;
      storeTogether(run, *last.lanes.back());
      return true;
    });
  }

private:
  template <typename Analysis>
  [[nodiscard]] Analysis::Result &get() const {
    return analyses_.getResult<Analysis>(function_);
  }

  [[nodiscard]] const SCEV *addressOf(const Column &column, std::size_t lane) const {
    return evolution_.getSCEV(getLoadStorePointerOperand(column.lanes[lane]));
  }

  /// Whether each lane of `later` has the element `distance` after that of `first`.
  [[nodiscard]] bool continues(const Column &first, const Column &later, std::int64_t distance) const {
    return !later.lanes.empty() && later.vector->getType() == first.vector->getType() &&
           all_of(seq(first.lanes.size()), [&](std::size_t lane) {
             const auto apart =
                 evolution_.computeConstantDifference(addressOf(later, lane), addressOf(first, lane));
             return apart && apart->getSExtValue() == distance * first.bytes();
           });
  }

  [[nodiscard]] bool mayAllMove(const Run &run, const Instruction &place) const {
    return all_of(run, [&](const Column *column) {
      return all_of(column->lanes, [&](const Instruction *access) {
        return mayMove(*access, place, get<AAManager>(), evolution_);
      });
    });
  }

  /// `combine` also gets the run's first and last columns in the block, and says whether it used them up.
  void forEachRun(std::vector<Column> columns,
                  function_ref<bool(const Run &, const Column &, const Column &)> combine) const {
    for (auto first = columns.begin(); first != columns.end(); ++first)
      for (const int direction : {1, -1}) {
        const std::size_t count = first->lanes.empty() ? 0 : perBlock(*first);
        Run run{&*first};
        for (Column &later : make_range(std::next(first), columns.end()))
          if (run.size() < count && continues(*first, later, direction * std::ssize(run)))
            run.push_back(&later);
        const Column &last = *run.back();
        if (direction < 0)
          std::ranges::reverse(run);
        if (run.size() == count && combine(run, *first, last))
          for (Column *column : run)
            column->lanes.clear();
      }
  }

  Function &function_;
  FunctionAnalysisManager &analyses_;
  ScalarEvolution &evolution_;
};

} // namespace

void transposeColumns(Function &function, FunctionAnalysisManager &analyses) {
  const LoopInfo &all = analyses.getResult<LoopAnalysis>(function);
  settleMarks(function, all);
  const Transposer transposer(function, analyses);
  auto loops = all.getLoopsInPreorder();
  erase_if(loops, [](const Loop *loop) { return loop->getNumBlocks() > 1; });
  if (count_if(loops, [&](Loop *loop) { return transposer.unroll(*loop); }) > 0)
    for (BasicBlock &block : function)
      transposer.combineIn(block);
  removeMarks(function);
  analyses.invalidate(function, PreservedAnalyses::none());
}

} // namespace looptune
