#include "passes/model/reloads.h"

#include "passes/calls/calls.h"
#include "passes/model/data_flow.h"
#include "passes/model/readable.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/Loads.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

/// An address, as a pointer and a constant offset from it.
using Place = std::pair<const Value *, std::int64_t>;

Place placeOf(const Value *address, const DataLayout &layout) {
  std::int64_t offset = 0;
  const Value *base = GetPointerBaseWithConstantOffset(address, offset, layout);
  return {base, offset};
}

bool isArithmetic(const Instruction &instruction) {
  return isa<GetElementPtrInst, CastInst, BinaryOperator, ICmpInst, SelectInst, MinMaxIntrinsic>(
             instruction) &&
         isSafeToSpeculativelyExecute(&instruction);
}

bool writes(const Instruction &instruction) {
  return instruction.mayWriteToMemory() && !isAssumeLikeIntrinsic(&instruction);
}

/// A call that changes nothing which the program can load, and lets no other thread do so.
bool keepsToItself(const Instruction &instruction) {
  const auto *call = dyn_cast<CallBase>(&instruction);
  return call && call->onlyAccessesInaccessibleMemory() && call->hasFnAttr(Attribute::NoSync) &&
         call->hasFnAttr(Attribute::NoFree);
}

class Finder {
public:
  Finder(Loop &nest, const LoopInfo &loops, const DominatorTree &dominators, AAResults &aliases)
      : nest_(nest), loops_(loops), dominators_(dominators), aliases_(aliases),
        layout_(nest.getHeader()->getDataLayout()) {}

  /// Starts from everything that might be invariant, and takes out what is not until nothing changes.
  Reloads run() {
    noteLoadsBefore();
    LoopBlocksRPO order(&nest_);
    order.perform(&loops_);
    for (BasicBlock *block : order)
      for (Instruction &instruction : *block)
        if (mightBeInvariant(instruction))
          found_.invariantIfNoAlias.insert(&instruction);
    const auto fails = [&](Instruction *each) {
      return !all_of(each->operand_values(), [&](Value *operand) { return isInvariantIfNoAlias(operand); }) ||
             (isa<LoadInst>(each) && !mayLoadEarly(*cast<LoadInst>(each)));
    };
    for (bool changed = true; std::exchange(changed, false);)
      for (Instruction *each : to_vector(found_.invariantIfNoAlias))
        changed |= fails(each) && found_.invariantIfNoAlias.remove(each);
    return std::move(found_);
  }

private:
  [[nodiscard]] bool isInvariantIfNoAlias(Value *value) const {
    return nest_.isLoopInvariant(value) || found_.invariantIfNoAlias.contains(cast<Instruction>(value));
  }

  [[nodiscard]] bool mightBeInvariant(const Instruction &instruction) const {
    if (!instruction.getType()->isIntOrPtrTy() || layout_.getTypeSizeInBits(instruction.getType()) > 64)
      return false;
    if (const auto *load = dyn_cast<LoadInst>(&instruction))
      return load->isSimple() && load->getPointerAddressSpace() == 0 && !isStoredTo(*load);
    const auto *phi = dyn_cast<PHINode>(&instruction);
    return phi ? mergesOnePlace(*phi) : isArithmetic(instruction);
  }

  /// A counter or a sum that lives in memory does change, and would make the guard fail every time.
  [[nodiscard]] bool isStoredTo(const LoadInst &load) const {
    return any_of(nest_.blocks(), [&](const BasicBlock *block) {
      return any_of(*block, [&](const Instruction &each) {
        return isa<StoreInst>(each) &&
               placeOf(each.getOperand(1), layout_) == placeOf(load.getPointerOperand(), layout_);
      });
    });
  }

  /// Gathers the offsets of the loads that a value comes from. False if arithmetic leads back to `phi`.
  bool addSources(const Value *value, const PHINode &phi, bool computed, std::set<std::int64_t> &offsets,
                  SmallPtrSetImpl<const Value *> &seen) const {
    constexpr unsigned mostSeen = 32;
    const auto *instruction = dyn_cast<Instruction>(value);
    if (value == &phi)
      return !computed;
    if (!instruction || !seen.insert(value).second)
      return true;
    if (const auto *load = dyn_cast<LoadInst>(value)) {
      offsets.insert(placeOf(load->getPointerOperand(), layout_).second);
      return true;
    }
    return seen.size() < mostSeen && (isa<PHINode>(value) || isArithmetic(*instruction)) &&
           all_of(
               instruction->operand_values(),
               [&](const Value *operand) {
                 return addSources(operand, phi, computed || !isa<PHINode>(value), offsets, seen);
               });
  }

  /// LLVM moves a reload to just after the store, and merges it with the load before the loop. This only
  /// recognises that form; the guard tests that the inputs are equal.
  [[nodiscard]] bool mergesOnePlace(const PHINode &phi) const {
    const auto readsFixedPlace = [&](const Value *input) {
      const auto *load = dyn_cast<LoadInst>(input);
      return load && nest_.contains(load) &&
             nest_.isLoopInvariant(placeOf(load->getPointerOperand(), layout_).first);
    };
    const bool reloads = any_of(phi.incoming_values(), readsFixedPlace);
    std::set<std::set<std::int64_t>> sources;
    for (const Value *input : phi.incoming_values()) {
      // The load before the loop may be out of sight: in the caller of a lifted nest, or in an earlier copy.
      if (reloads && nest_.isLoopInvariant(input) && !isa<Constant>(input))
        continue;
      std::set<std::int64_t> offsets;
      if (SmallPtrSet<const Value *, 8> seen; !addSources(input, phi, false, offsets, seen))
        return false;
      if (input != &phi)
        sources.insert(std::move(offsets));
    }
    return sources.size() == 1 && !sources.begin()->empty();
  }

  /// Notes the loads that are made on the way into the nest, after the last write to memory.
  void noteLoadsBefore() {
    constexpr int mostBlocks = 8;
    const BasicBlock *block = nest_.getLoopPreheader();
    for (int count = 0; block && count < mostBlocks; ++count, block = block->getSinglePredecessor())
      for (const Instruction &instruction : reverse(*block)) {
        if (writes(instruction) && !keepsToItself(instruction))
          return;
        if (const auto *load = dyn_cast<LoadInst>(&instruction))
          loadsBefore_.push_back(load);
      }
  }

  /// The load before the nest whose address and result the early copy of `load` would have, if there is one.
  [[nodiscard]] const LoadInst *twinBefore(const LoadInst &load) const {
    Place place = placeOf(load.getPointerOperand(), layout_);
    if (const auto *phi = dyn_cast<PHINode>(place.first); phi && phi->getParent() == nest_.getHeader())
      place.first = phi->getIncomingValueForBlock(nest_.getLoopPreheader());
    else if (const auto *base = dyn_cast<LoadInst>(place.first); base && nest_.contains(base))
      place.first = twinBefore(*base);
    const auto found = find_if(loadsBefore_, [&](const LoadInst *each) {
      return each->getType() == load.getType() && placeOf(each->getPointerOperand(), layout_) == place;
    });
    return found == loadsBefore_.end() ? nullptr : *found;
  }

  /// Whether an instruction that matches may run in the nest before `load` first does.
  [[nodiscard]] bool follows(const Instruction &load, function_ref<bool(const Instruction &)> matches) const {
    const BasicBlock *own = load.getParent();
    SetVector<const BasicBlock *> before;
    before.insert(own);
    for (std::size_t next = 0; next < before.size(); ++next)
      for (const BasicBlock *from : predecessors(before[next]))
        if (nest_.contains(from) &&
            !(startsLoopAround(before[next], own, loops_) && loops_.getLoopFor(before[next])->contains(from)))
          before.insert(from);
    return any_of(make_range(own->begin(), load.getIterator()), matches) ||
           any_of(drop_begin(before), [&](const BasicBlock *block) { return any_of(*block, matches); });
  }

  /// Whether some store may change what `load` reads before the first time that it does.
  [[nodiscard]] bool followsStore(const Instruction &load) const {
    // Only types count, since other facts may not hold from one iteration of an inner loop to the next.
    AAMDNodes types;
    types.TBAA = load.getAAMetadata().TBAA;
    const MemoryLocation anywhere = MemoryLocation::getBeforeOrAfter(load.getOperand(0), types);
    return follows(load, [&](const Instruction &each) {
      return writes(each) && isModSet(aliases_.getModRefInfo(&each, anywhere));
    });
  }

  /// A call that a guard inlines may exit or throw. Only a replay has dispatchers, and their calls did
  /// return.
  [[nodiscard]] bool followsCall(const Instruction &load) const {
    return follows(load, [](const Instruction &each) {
      return callsKnownFunction(each) || (callsThroughPointer(each) && cast<CallBase>(each).isIndirectCall());
    });
  }

  /// Whether the nest makes one load before the other, and is known to make it if its conditions hold.
  [[nodiscard]] bool isWitness(const LoadInst &earlier, const LoadInst &load) const {
    return found_.conditions.contains(&earlier) && !found_.neighbours.contains(&earlier) &&
           dominators_.dominates(&earlier, &load);
  }

  /// For a load that depends on the nest's data.
  bool findNeighbour(const LoadInst &load) {
    constexpr std::int64_t furthest = 1024;
    const auto [base, offset] = placeOf(load.getPointerOperand(), layout_);
    std::optional<std::int64_t> readable =
        nest_.isLoopInvariant(base) ? readableOffsetOf(*base, nest_, dominators_) : std::nullopt;
    Reloads::Conditions conditions;
    for (Instruction *each : found_.invariantIfNoAlias)
      if (const auto *other = dyn_cast<LoadInst>(each);
          !readable && other && isWitness(*other, load) &&
          placeOf(other->getPointerOperand(), layout_).first == base) {
        readable = placeOf(other->getPointerOperand(), layout_).second;
        conditions = found_.conditions.at(other);
      }
    if (!readable || std::abs(*readable - offset) > furthest)
      return false;
    found_.neighbours[&load] = *readable - offset;
    found_.conditions[&load] = std::move(conditions);
    return true;
  }

  /// An earlier load, made early under conditions, of a later field of the same object. Null if there is
  /// none.
  [[nodiscard]] const LoadInst *laterFieldOf(const LoadInst &load) const {
    const auto fieldOf = [&](const LoadInst &each) {
      std::int64_t offset = 0;
      const Value *base = GetPointerBaseWithConstantOffset(each.getPointerOperand(), offset, layout_, false);
      return Place(base, offset);
    };
    const auto [base, offset] = fieldOf(load);
    const std::int64_t end = offset + layout_.getTypeStoreSize(load.getType()).getFixedValue();
    for (Instruction *each : found_.invariantIfNoAlias)
      if (auto *other = dyn_cast<LoadInst>(each); other && offset >= 0 && isWitness(*other, load) &&
                                                  fieldOf(*other).first == base &&
                                                  fieldOf(*other).second >= end)
        return other;
    return nullptr;
  }

  /// Whether the nest first sees in an invariant value what is computed before it, whatever it stores.
  [[nodiscard]] bool isValidOnFirstIteration(const Value *value, int depth = 0) const {
    constexpr int deepest = 8;
    if (nest_.isLoopInvariant(value))
      return true;
    const auto *instruction = cast<Instruction>(value);
    if (const auto *phi = dyn_cast<PHINode>(value))
      return loops_.isLoopHeader(phi->getParent()) &&
             isValidOnFirstIteration(
                 phi->getIncomingValueForBlock(loops_.getLoopFor(phi->getParent())->getLoopPreheader()),
                 depth + 1);
    // A repeat may equal the earlier load only if the guard's test of a phi passes.
    return depth < deepest &&
           !(isa<LoadInst>(value) && (found_.repeats.contains(instruction) || followsStore(*instruction))) &&
           all_of(
               instruction->operand_values(),
               [&](const Value *operand) { return isValidOnFirstIteration(operand, depth + 1); });
  }

  /// The conditions under which the nest's first iteration runs the block, if they are known before it.
  [[nodiscard]] std::optional<Reloads::Conditions> conditionsOf(const BasicBlock *block) const {
    if (block == nest_.getHeader())
      return Reloads::Conditions();
    const BasicBlock *above = dominators_.getNode(block)->getIDom()->getBlock();
    std::optional<Reloads::Conditions> conditions = conditionsOf(above);
    if (!conditions || alwaysFollows(above, block, nest_, loops_))
      return conditions;
    const auto *branch = dyn_cast<BranchInst>(above->getTerminator());
    if (!branch || !branch->isConditional() || block->getSinglePredecessor() != above ||
        !isInvariantIfNoAlias(branch->getCondition()) || !isValidOnFirstIteration(branch->getCondition()))
      return std::nullopt;
    conditions->emplace_back(branch->getCondition(), branch->getSuccessor(0) == block);
    return conditions;
  }

  /// Whether two invariant values are equal whenever the guard's tests pass.
  [[nodiscard]] bool areEqual(const Value *one, const Value *other, int depth = 0) const {
    constexpr int deepest = 4;
    if (one == other || depth == deepest || nest_.isLoopInvariant(one) || nest_.isLoopInvariant(other))
      return one == other;
    if (const auto *phi = dyn_cast<PHINode>(isa<PHINode>(one) ? one : other))
      return any_of(phi->incoming_values(),
                    [&](const Value *input) { return areEqual(input, phi == one ? other : one, depth + 1); });
    if (!isa<LoadInst>(one) || !isa<LoadInst>(other) || one->getType() != other->getType())
      return false;
    const Place ours = placeOf(cast<LoadInst>(one)->getPointerOperand(), layout_);
    const Place theirs = placeOf(cast<LoadInst>(other)->getPointerOperand(), layout_);
    return ours.second == theirs.second && areEqual(ours.first, theirs.first, depth + 1);
  }

  /// An early load may touch only what the program is known to touch anyway.
  bool mayLoadEarly(const LoadInst &load) {
    const Value *address = load.getPointerOperand();
    const auto [base, offset] = placeOf(address, layout_);
    if (twinBefore(load) ||
        (nest_.isLoopInvariant(base) &&
         isDereferenceableAndAlignedPointer(address, load.getType(), load.getAlign(), layout_) &&
         !mayBeFreedBefore(*base, nest_)))
      return true;
    const auto *earlier = find_if(found_.invariantIfNoAlias, [&](const Instruction *each) {
      return isa<LoadInst>(each) && dominators_.dominates(each, &load) && areEqual(each, &load);
    });
    if (earlier != found_.invariantIfNoAlias.end()) {
      found_.repeats[&load] = *earlier;
      return true;
    }
    found_.repeats.erase(&load);
    const LoadInst *witness = followsCall(load) ? laterFieldOf(load) : &load;
    std::optional<Reloads::Conditions> conditions =
        witness ? conditionsOf(witness->getParent()) : std::nullopt;
    found_.neighbours.erase(&load);
    if (!conditions)
      return findNeighbour(load);
    if (!isValidOnFirstIteration(address))
      return false;
    found_.conditions[&load] = std::move(*conditions);
    return true;
  }

  Loop &nest_;
  const LoopInfo &loops_;
  const DominatorTree &dominators_;
  AAResults &aliases_;
  const DataLayout &layout_;
  std::vector<const LoadInst *> loadsBefore_;
  Reloads found_;
};

} // namespace

bool mayChangeIn(const Loop &loop, const Instruction &load, AAResults &aliases) {
  AAMDNodes tags = load.getAAMetadata();
  if (declaresScopes(loop))
    tags.Scope = tags.NoAlias = nullptr;
  const auto place = MemoryLocation::getBeforeOrAfter(load.getOperand(0), tags);
  // Two pointers that swap in each iteration lie apart only within one.
  BatchAAResults across(aliases);
  across.enableCrossIterationMode();
  return any_of(loop.blocks(), [&](const BasicBlock *block) {
    return any_of(*block, [&](const Instruction &each) {
      return writes(each) && isModSet(across.getModRefInfo(&each, place));
    });
  });
}

Reloads findReloads(Loop &nest, const LoopInfo &loops, const DominatorTree &dominators, AAResults &aliases) {
  return Finder(nest, loops, dominators, aliases).run();
}

} // namespace looptune
