#include "passes/analysis/nest_model.h"

#include "passes/analysis/calls.h"
#include "passes/analysis/float_order.h"
#include "support/limits.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

RecurKind kindOf(const Instruction &step) {
  // LLVM writes `flags | -condition` as a choice between all ones and `flags`.
  if (isa<SelectInst>(step) && any_of(drop_begin(step.operand_values()), [](const Value *arm) {
        return isa<ConstantInt>(arm) && cast<ConstantInt>(arm)->isMinusOne();
      }))
    return RecurKind::Or;
  if (const auto *pick = dyn_cast<MinMaxIntrinsic>(&step))
    return pick->isSigned() ? (pick->isMin() ? RecurKind::SMin : RecurKind::SMax)
                            : (pick->isMin() ? RecurKind::UMin : RecurKind::UMax);
  for (const RecurKind kind : {RecurKind::Add, RecurKind::Or, RecurKind::And, RecurKind::Xor})
    if (step.getOpcode() == RecurrenceDescriptor::getOpcode(kind))
      return kind;
  return RecurKind::None;
}

/// LLVM finds reductions in innermost loops only, and this one may pass through inner loops.
std::optional<NestModel::Reduction> reductionOf(PHINode &phi, const Loop &loop) {
  SetVector<Instruction *> chain;
  chain.insert(&phi);
  addUsers(chain, loop);
  const auto inChain = [&](Value *value) { return chain.contains(dyn_cast<Instruction>(value)); };
  std::optional<RecurKind> kind;
  for (Instruction *step : drop_begin(chain)) {
    if (isa<PHINode>(step) ? step->getParent() != loop.getHeader() && all_of(step->operand_values(), inChain)
                           : isa<SelectInst>(step) && !inChain(step->getOperand(0)) &&
                                 inChain(step->getOperand(1)) && inChain(step->getOperand(2)))
      continue;
    if (kindOf(*step) == RecurKind::None || kind.value_or(kindOf(*step)) != kindOf(*step) ||
        count_if(step->operand_values(), inChain) != 1 ||
        (isa<SelectInst>(step) && inChain(step->getOperand(0))))
      return std::nullopt;
    kind = kindOf(*step);
  }
  if (!kind || !phi.getType()->isIntegerTy() || !inChain(phi.getIncomingValueForBlock(loop.getLoopLatch())))
    return std::nullopt;
  return NestModel::Reduction{&phi, *kind, {chain.begin(), chain.end()}};
}

class Modeller : NestModel {
public:
  Modeller(Loop &loop, Function &function, FunctionAnalysisManager &analyses)
      : loop_(loop), evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function)),
        aliases_(analyses.getResult<AAManager>(function)), loops_(analyses.getResult<LoopAnalysis>(function)),
        dominators_(analyses.getResult<DominatorTreeAnalysis>(function)),
        word_(Type::getInt64Ty(loop.getHeader()->getContext())) {}

  NestModel run() {
    if (checkShape() && addCarried() && addAccesses() && checkErrno())
      addConflicts();
    return std::move(static_cast<NestModel &>(*this));
  }

private:
  bool refuse(const char *reason) {
    obstacle = reason;
    return false;
  }

  bool checkShape() {
    constexpr std::size_t mostInstructions = 500;
    std::size_t size = 0;
    for (const BasicBlock *block : loop_.blocks())
      size += block->size();
    if (size > mostInstructions)
      return refuse("it has more than 500 instructions");
    if (hasAssertion(loop_))
      return refuse(assertionReason);
    for (const Loop *each : loop_.getLoopsInPreorder()) {
      SmallVector<BasicBlock *> exits;
      each->getExitBlocks(exits);
      if (!each->isLoopSimplifyForm() || any_of(each->blocks(), [](const BasicBlock *block) {
            return !isa<BranchInst>(block->getTerminator());
          }))
        return refuse("it has a switch or a goto");
      if (each != &loop_ &&
          any_of(exits, [&](const BasicBlock *exit) { return !each->getParentLoop()->contains(exit); }))
        return refuse("an inner loop leaves more than itself");
    }
    return runsToItsBound(loop_, evolution_) || refuse("it can end early");
  }

  bool addCarried() {
    SetVector<Instruction *> serial;
    for (PHINode &phi : loop_.getHeader()->phis()) {
      if (const SCEV *step = stepOf(phi, loop_, evolution_))
        inductions.emplace_back(&phi, step);
      else if (std::optional<Reduction> reduction = reductionOf(phi, loop_))
        reductions.push_back(std::move(*reduction));
      else
        serial.insert(&phi);
    }
    addUsers(serial, loop_);
    std::erase_if(reductions, [&](const Reduction &each) { return serial.contains(each.phi); });
    return addTail(serial.takeVector());
  }

  bool addTail(SmallVector<Instruction *, 0> serial) {
    for (const Instruction *each : serial) {
      const bool isCarried = isa<PHINode>(each) && each->getParent() == loop_.getHeader();
      if (!isCarried && (isa<PHINode>(each) || each->isTerminator() || each->mayReadOrWriteMemory() ||
                         each->mayHaveSideEffects() || loops_.getLoopFor(each->getParent()) != &loop_ ||
                         !dominators_.dominates(each->getParent(), loop_.getLoopLatch())))
        return refuse("each iteration needs a value of the one before");
      // Apart from its sum, the product would not be fused with it.
      if (isa<BinaryOperator>(each) && any_of(each->operand_values(), isFusibleProduct))
        return refuse("it carries a sum of products that the flags let LLVM fuse or not");
    }
    sort(serial, [&](const Instruction *one, const Instruction *other) {
      return one->getParent() == other->getParent()
                 ? one->comesBefore(other)
                 : dominators_.dominates(one->getParent(), other->getParent());
    });
    for (Instruction *each : serial)
      isa<PHINode>(each) ? tail.phis.push_back(cast<PHINode>(each)) : void(tail.steps.insert(each));
    return true;
  }

  /// The expression in 64 bits, as it is if none of its narrower parts wraps. Null if it is not linear.
  const SCEV *widen(const SCEV *expression, bool &assumesNoWrap) const {
    constexpr unsigned narrowest = 32;
    if (evolution_.getTypeSizeInBits(expression->getType()) > word_->getIntegerBitWidth() ||
        expression->getExpressionSize() > mostTermsInAddress)
      return nullptr;
    if (evolution_.isLoopInvariant(expression, &loop_))
      return evolution_.getNoopOrSignExtend(expression, word_);
    if (isa<SCEVZeroExtendExpr, SCEVSignExtendExpr>(expression)) {
      const SCEV *narrow = expression->operands().front();
      assumesNoWrap = true;
      return evolution_.getTypeSizeInBits(narrow->getType()) >= narrowest ? widen(narrow, assumesNoWrap)
                                                                          : nullptr;
    }
    SmallVector<const SCEV *> operands;
    for (const SCEV *operand : expression->operands())
      if (!operands.emplace_back(widen(operand, assumesNoWrap)))
        return nullptr;
    if (const auto *moving = dyn_cast<SCEVAddRecExpr>(expression))
      return evolution_.getAddRecExpr(operands, moving->getLoop(), SCEV::FlagAnyWrap);
    if (isa<SCEVAddExpr>(expression))
      return evolution_.getAddExpr(operands);
    return isa<SCEVMulExpr>(expression) ? evolution_.getMulExpr(operands) : nullptr;
  }

  [[nodiscard]] std::optional<LinearAddress> linearise(const SCEV *address, const Instruction &access) const {
    LinearAddress linear{.stride = evolution_.getZero(word_)};
    const SCEV *number =
        address->getType()->isPointerTy() ? evolution_.getLosslessPtrToIntExpr(address) : address;
    linear.start = isa<SCEVCouldNotCompute>(number) ? nullptr : widen(number, linear.assumesNoWrap);
    while (linear.start && !evolution_.isLoopInvariant(linear.start, &loop_)) {
      const auto *moving = dyn_cast<SCEVAddRecExpr>(linear.start);
      if (!moving || !moving->isAffine() || !moving->getLoop()->contains(&access) ||
          !evolution_.isLoopInvariant(moving->getOperand(1), &loop_))
        return std::nullopt;
      if (moving->getLoop() == &loop_)
        linear.stride = moving->getOperand(1);
      else
        linear.inner.emplace_back(moving->getLoop(), moving->getOperand(1));
      linear.start = moving->getStart();
    }
    return linear.start ? std::optional(linear) : std::nullopt;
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
    return Row{pointer, table, offset, linearise(offset, access)};
  }

  const SCEV *sizeOf(const Instruction &access) const {
    if (const auto *fill = dyn_cast<MemSetInst>(&access))
      return evolution_.getNoopOrZeroExtend(evolution_.getSCEV(fill->getLength()), word_);
    return evolution_.getStoreSizeOfExpr(word_, getLoadStoreType(&access));
  }

  bool addAccesses() {
    for (BasicBlock *block : loop_.blocks())
      for (Instruction &instruction : *block) {
        declaresScopes |= isa<NoAliasScopeDeclInst>(instruction);
        if (Value *pointer = addressOf(instruction);
            pointer && !instruction.isVolatile() && !instruction.isAtomic()) {
          const SCEV *address = evolution_.getSCEV(pointer);
          accesses[&instruction] = {address, linearise(address, instruction), sizeOf(instruction),
                                    rowOf(address, instruction)};
        } else if (instruction.mayWriteToMemory() && errnoValuesOf(instruction) != ErrnoValues::Unknown) {
          calls.push_back(&instruction);
        } else if (instruction.isLifetimeStartOrEnd()) {
          return refuse("it has a local array");
        } else if (isAssumeLikeIntrinsic(&instruction) && !instruction.use_empty()) {
          return refuse("it asks for an object's size or annotation");
        } else if (instruction.mayReadOrWriteMemory() && !isAssumeLikeIntrinsic(&instruction)) {
          return refuse("it has a call that touches memory or errno");
        }
      }
    return true;
  }

  /// All that the access may touch in any iteration. Nothing if it goes through a pointer that changes, other
  /// than a row's.
  [[nodiscard]] std::optional<MemoryLocation> arrayOf(const Instruction &instruction,
                                                      const Access &access) const {
    const auto *base = dyn_cast<SCEVUnknown>(evolution_.getPointerBase(access.address));
    const Value *array = base ? base->getValue() : nullptr;
    // Branches may choose between places in one array.
    if (array && !loop_.isLoopInvariant(array))
      array = getUnderlyingObjectAggressive(array);
    AAMDNodes tags = instruction.getAAMetadata();
    if (declaresScopes)
      tags.Scope = tags.NoAlias = nullptr;
    return array && (loop_.isLoopInvariant(array) || access.row)
               ? std::optional(MemoryLocation::getBeforeOrAfter(array, tags))
               : std::nullopt;
  }

  /// errno ends the same if all calls can set only one value, or if each iteration makes one call.
  bool checkErrno() {
    const auto isRepeated = [&](const Instruction *call) {
      return calls.size() > 1 || any_of(loop_, [&](const Loop *inner) { return inner->contains(call); });
    };
    for (const Instruction *call : calls) {
      if (errnoValuesOf(*call) == ErrnoValues::Several && isRepeated(call))
        return refuse("its calls could leave errno with another value in another order");
      for (const auto &[instruction, access] : accesses)
        if (const auto array = arrayOf(*instruction, access);
            !array || isModSet(aliases_.getModRefInfo(call, array)))
          return refuse("one of its arrays might hold errno");
    }
    return true;
  }

  bool addConflicts() {
    constexpr std::size_t mostConflicts = 64;
    for (const auto *one = accesses.begin(); one != accesses.end(); ++one)
      for (const auto *other = accesses.begin(); other != accesses.end() && !isa<LoadInst>(one->first);
           ++other) {
        if (!isa<LoadInst>(other->first) && other < one)
          continue;
        const auto ours = arrayOf(*one->first, one->second);
        const auto theirs = arrayOf(*other->first, other->second);
        if (!ours || !theirs)
          return refuse("it stores, and goes through a pointer that it loads");
        if (!aliases_.isNoAlias(*ours, *theirs))
          conflicts.emplace_back(one->first, other->first);
      }
    // Rows are tested before the nest, so their table must stay as it is.
    for (const Access &access : make_second_range(accesses))
      if (access.row && is_contained(make_second_range(conflicts), access.row->pointer))
        return refuse("it may store to the table that it takes its rows from");
    return conflicts.size() <= mostConflicts || refuse("more than 64 pairs of its accesses may meet");
  }

  Loop &loop_;
  ScalarEvolution &evolution_;
  AAResults &aliases_;
  const LoopInfo &loops_;
  const DominatorTree &dominators_;
  Type *word_;
};

} // namespace

Value *addressOf(Instruction &instruction) {
  auto *fill = dyn_cast<MemSetInst>(&instruction);
  return fill ? fill->getRawDest() : getLoadStorePointerOperand(&instruction);
}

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

const SCEV *stepOf(Value &value, const Loop &loop, ScalarEvolution &evolution) {
  const auto *moving =
      evolution.isSCEVable(value.getType()) ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(&value)) : nullptr;
  return moving && moving->getLoop() == &loop && moving->isAffine() ? moving->getOperand(1) : nullptr;
}

void addUsers(SetVector<Instruction *> &values, const Loop &loop) {
  for (std::size_t next = 0; next < values.size(); ++next)
    for (User *user : values[next]->users())
      if (loop.contains(cast<Instruction>(user)))
        values.insert(cast<Instruction>(user));
}

bool movesWith(const SCEV *expression, const Loop &loop) {
  return SCEVExprContains(expression, [&](const SCEV *part) {
    return isa<SCEVAddRecExpr>(part) && cast<SCEVAddRecExpr>(part)->getLoop() == &loop;
  });
}

NestModel modelNest(Loop &loop, FunctionAnalysisManager &analyses) {
  return Modeller(loop, *loop.getHeader()->getParent(), analyses).run();
}

} // namespace looptune
