#include "passes/model/nest_model.h"

#include "passes/calls/calls.h"
#include "passes/calls/resolver.h"
#include "passes/model/float_order.h"
#include "passes/model/ranges.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

using Row = Access::Row;
using Errno = ResolvedCall::Errno;

class Modeller {
public:
  Modeller(Loop &loop, const Model &analyses, NestModel &model)
      : loop_(loop), model_(model), evolution_(analyses.get<ScalarEvolutionAnalysis>()),
        aliases_(analyses.get<AAManager>()), loops_(analyses.get<LoopAnalysis>()),
        dominators_(analyses.get<DominatorTreeAnalysis>()) {}

  Obstacle run() {
    if (Obstacle obstacle = checkShape())
      return obstacle;
    model_.declaresScopes = declaresScopes(loop_);
    Obstacle inMemory = addAccesses();
    for (Access &access : make_second_range(model_.accesses))
      access.array = arrayOf(access);
    if (!inMemory)
      inMemory = checkErrno();
    if (!inMemory)
      inMemory = addConflicts();
    model_.inCarried = addCarried();
    return inMemory;
  }

private:
  [[nodiscard]] Obstacle checkShape() const {
    constexpr std::size_t mostInstructions = 500;
    std::size_t size = 0;
    for (const BasicBlock *block : loop_.blocks())
      size += block->size();
    if (size > mostInstructions)
      return cause::tooLarge;
    if (hasAssertion(loop_))
      return cause::assertion;
    for (const Loop *each : loop_.getLoopsInPreorder()) {
      SmallVector<BasicBlock *> exits;
      each->getExitBlocks(exits);
      if (!each->isLoopSimplifyForm() || any_of(each->blocks(), [](const BasicBlock *block) {
            return !isa<BranchInst>(block->getTerminator());
          }))
        return cause::jumps;
      if (each != &loop_ &&
          any_of(exits, [&](const BasicBlock *exit) { return !each->getParentLoop()->contains(exit); }))
        return cause::innerExit;
    }
    return refuseIf(!runsToItsBound(loop_, evolution_), cause::endsEarly);
  }

  /// A group reads a delayed value again, which is the same only if no store can reach it.
  [[nodiscard]] bool canBeReadAgain(const LoadInst &load) const {
    const SCEV *address = evolution_.getSCEV(const_cast<Value *>(load.getPointerOperand()));
    const RangeFinder ranges(loop_, evolution_, *loop_.getLoopPreheader()->getTerminator());
    return !is_contained(make_second_range(model_.conflicts), &load) &&
           all_of(address->operands(), [&](const SCEV *each) { return ranges.isKnown(each); });
  }

  Obstacle addCarried() {
    Instructions serial;
    for (Carried &each : carriedBy(loop_, evolution_))
      if (each.step)
        model_.inductions.push_back(std::move(each));
      else if (each.isOrderFree())
        model_.reductions.push_back(std::move(each));
      else if (each.load && canBeReadAgain(*each.load))
        model_.delayed.push_back(std::move(each));
      else
        serial.insert(each.phi);
    addUsers(serial, loop_);
    std::erase_if(model_.reductions, [&](const Carried &each) { return serial.contains(each.phi); });
    return addOrderedWork(serial.takeVector());
  }

  Obstacle addOrderedWork(SmallVector<Instruction *, 0> serial) {
    for (const Instruction *each : serial) {
      const bool isCarried = isa<PHINode>(each) && each->getParent() == loop_.getHeader();
      if (!isCarried && (isa<PHINode>(each) || each->isTerminator() || each->mayReadOrWriteMemory() ||
                         each->mayHaveSideEffects() || loops_.getLoopFor(each->getParent()) != &loop_ ||
                         !dominators_.dominates(each->getParent(), loop_.getLoopLatch())))
        return cause::serial;
      // Apart from its sum, the product would not be fused with it.
      if (isa<BinaryOperator>(each) && any_of(each->operand_values(), isFusibleProduct))
        return cause::fusibleSum;
    }
    sort(serial, [&](const Instruction *one, const Instruction *other) {
      return one->getParent() == other->getParent()
                 ? one->comesBefore(other)
                 : dominators_.dominates(one->getParent(), other->getParent());
    });
    for (Instruction *each : serial)
      isa<PHINode>(each) ? model_.ordered.phis.push_back(cast<PHINode>(each))
                         : void(model_.ordered.steps.insert(each));
    return {};
  }

  /// Whether each iteration of each loop around the instruction runs it, up to the nest's own.
  [[nodiscard]] bool alwaysRuns(const Instruction &instruction) const {
    for (const Loop *around = loops_.getLoopFor(instruction.getParent()); loop_.contains(around);
         around = around->getParentLoop())
      if (!runsToItsBound(*around, evolution_) ||
          !dominators_.dominates(instruction.getParent(), around->getLoopLatch()))
        return false;
    return true;
  }

  [[nodiscard]] std::optional<Row> rowOf(const SCEV *address, const Instruction &access) const {
    const auto *base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(address));
    auto *pointer = base ? dyn_cast<LoadInst>(base->getValue()) : nullptr;
    if (!isa<LoadInst>(access) || !pointer || !loop_.contains(pointer) || !alwaysRuns(*pointer) ||
        pointer->getPointerAddressSpace() != 0 || pointer->getType()->getPointerAddressSpace() != 0)
      return std::nullopt;
    const auto *table = dyn_cast<SCEVAddRecExpr>(evolution_.getSCEV(pointer->getPointerOperand()));
    if (!table || !table->isAffine() || !loop_.contains(table->getLoop()) ||
        !table->getLoop()->contains(pointer) || !all_of(table->operands(), [&](const SCEV *each) {
          return evolution_.isLoopInvariant(each, &loop_);
        }))
      return std::nullopt;
    const SCEV *offset = evolution_.removePointerBase(address);
    return Row{pointer, table, offset, linearise(offset, access, loop_, evolution_)};
  }

  Obstacle addAccesses() {
    for (BasicBlock *block : loop_.blocks())
      for (Instruction &instruction : *block) {
        if (addressOf(instruction) && !instruction.isVolatile() && !instruction.isAtomic()) {
          Access &access = model_.accesses[&instruction] = Access::of(instruction, loop_, evolution_);
          access.row = rowOf(access.address, instruction);
        } else if (instruction.mayWriteToMemory() && resolveCall(instruction).errnoValues != Errno::Unknown) {
          model_.calls.push_back(&instruction);
        } else if (instruction.isLifetimeStartOrEnd()) {
          return cause::localArray;
        } else if (isAssumeLikeIntrinsic(&instruction) && !instruction.use_empty()) {
          return cause::annotation;
        } else if (instruction.mayReadOrWriteMemory() && !isAssumeLikeIntrinsic(&instruction)) {
          return cause::callTouchesMemory;
        }
      }
    return {};
  }

  [[nodiscard]] std::optional<MemoryLocation> arrayOf(const Access &access) const {
    const auto *base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(access.address));
    const Value *array = base ? base->getValue() : nullptr;
    // Branches may choose between places in one array.
    if (array && !loop_.isLoopInvariant(array))
      array = getUnderlyingObjectAggressive(array);
    AAMDNodes tags = access.instruction->getAAMetadata();
    if (model_.declaresScopes)
      tags.Scope = tags.NoAlias = nullptr;
    return array && (loop_.isLoopInvariant(array) || access.row)
               ? std::optional(MemoryLocation::getBeforeOrAfter(array, tags))
               : std::nullopt;
  }

  [[nodiscard]] Obstacle checkErrno() const {
    const auto isRepeated = [&](const Instruction *call) {
      return model_.calls.size() > 1 ||
             any_of(loop_, [&](const Loop *inner) { return inner->contains(call); });
    };
    for (const Instruction *call : model_.calls) {
      model_.errnoNeedsOrder |= resolveCall(*call).errnoValues == Errno::Several && isRepeated(call);
      for (const Access &access : make_second_range(model_.accesses))
        if (!access.array || isModSet(aliases_.getModRefInfo(call, access.array)))
          return cause::arrayHoldsErrno;
    }
    return {};
  }

  Obstacle addConflicts() {
    auto &accesses = model_.accesses;
    auto &conflicts = model_.conflicts;
    // Most pairs of an innermost loop need no test, since both are done in order.
    const std::size_t mostConflicts = loop_.isInnermost() ? 256 : 64;
    for (const auto *one = accesses.begin(); one != accesses.end(); ++one)
      for (const auto *other = accesses.begin(); other != accesses.end() && !isa<LoadInst>(one->first);
           ++other) {
        if (!isa<LoadInst>(other->first) && other < one)
          continue;
        const auto &ours = one->second.array;
        const auto &theirs = other->second.array;
        if (!ours || !theirs)
          return cause::loadedPointer;
        if (!aliases_.isNoAlias(*ours, *theirs))
          conflicts.emplace_back(one->first, other->first);
      }
    // Rows are tested before the nest, so their table must stay as it is.
    for (const Access &access : make_second_range(accesses))
      if (access.row && is_contained(make_second_range(conflicts), access.row->pointer))
        return cause::storesToTable;
    return refuseIf(conflicts.size() > mostConflicts, cause::tooManyConflicts);
  }

  Loop &loop_;
  NestModel &model_;
  ScalarEvolution &evolution_;
  AAResults &aliases_;
  const LoopInfo &loops_;
  const DominatorTree &dominators_;
};

} // namespace

bool runsToItsBound(const Loop &loop, ScalarEvolution &evolution) {
  if (loop.getExitingBlock() != loop.getLoopLatch())
    return false;
  // LLVM merges a `break` at the end of the body into the test of the bound.
  const SCEV *most = evolution.getSymbolicMaxBackedgeTakenCount(&loop);
  if (!isa<SCEVCouldNotCompute>(most))
    return most == evolution.getBackedgeTakenCount(&loop);
  SmallVector<const SCEVPredicate *> forMost;
  SmallVector<const SCEVPredicate *> forExact;
  return evolution.getPredicatedSymbolicMaxBackedgeTakenCount(&loop, forMost) ==
             evolution.getPredicatedBackedgeTakenCount(&loop, forExact) &&
         forMost == forExact;
}

bool movesWith(const SCEV *expression, const Loop &loop) {
  return SCEVExprContains(expression, [&](const SCEV *part) {
    return isa<SCEVAddRecExpr>(part) && cast<SCEVAddRecExpr>(part)->getLoop() == &loop;
  });
}

OrRefusal<std::shared_ptr<const NestModel>> Model::inItsOrder(Loop &loop) const {
  auto &[known, obstacle] = nests_[&loop];
  if (!known) {
    const auto model = std::make_shared<NestModel>(NestModel{&loop});
    obstacle = Modeller(loop, *this, *model).run();
    known = model;
  }
  return obstacle ? OrRefusal<std::shared_ptr<const NestModel>>(*obstacle) : known;
}

OrRefusal<std::shared_ptr<const NestModel>> Model::of(Loop &loop) const {
  auto model = inItsOrder(loop);
  // What is carried says more to the loop's author than any obstacle in memory.
  const Obstacle &inCarried = nests_[&loop].first->inCarried;
  return inCarried ? *inCarried : model;
}

} // namespace looptune
