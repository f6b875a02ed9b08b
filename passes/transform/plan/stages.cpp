#include "passes/transform/plan/stages.h"

#include "passes/model/float_order.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/LoopIterator.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

/// Whether the instruction only chooses between values of the cycle, or adds something else to one.
bool onlyAdds(const Instruction &step, function_ref<bool(Value *)> inCycle) {
  const auto operands = to_vector(step.operand_values());
  const auto isIn = [&](const Value *each) { return inCycle(const_cast<Value *>(each)); };
  if (isa<PHINode>(step))
    return all_of(operands, isIn);
  if (isa<SelectInst>(step))
    return !isIn(operands[0]) && isIn(operands[1]) && isIn(operands[2]);
  return count_if(operands, isIn) == 1 &&
         (step.getOpcode() == Instruction::Add ||
          ((step.getOpcode() == Instruction::Sub || isa<GetElementPtrInst>(step)) && isIn(operands[0])));
}

class Stager {
public:
  Stager(const Model &function, NestModel &model, DependenceTests &tests, unsigned size)
      : function_(function), model_(model), loop_(*model.loop), tests_(tests), size_(size),
        carried_(carriedBy(loop_, function.get<ScalarEvolutionAnalysis>())),
        lanes_(findLanes(loop_, function.get<LoopAnalysis>(), function.get<DominatorTreeAnalysis>())) {
    LoopBlocksRPO blocks(&loop_);
    blocks.perform(&function.get<LoopAnalysis>());
    for (BasicBlock *block : blocks)
      for (Instruction &each : *block)
        places_.try_emplace(&each, places_.size());
  }

  Obstacle run(bool packs, Condition &isSafe) {
    // A store keeps the order of its own lanes.
    std::erase_if(model_.conflicts,
                  [](const auto &pair) { return pair.first == pair.second && isa<StoreInst>(pair.first); });
    for (std::size_t before = SIZE_MAX; before != ordered_.size();) {
      before = ordered_.size();
      sortCarried();
      orderScatters();
      if (packs)
        orderBlocks();
      offerIndices();
      for (const auto &[store, other] : model_.conflicts)
        if (!(ordered_.contains(store) && ordered_.contains(other)) && mustBeOrdered(*store, *other))
          order({store, other});
    }
    if (any_of(model_.inductions, [&](const Carried &each) { return ordered_.contains(each.phi); }))
      return cause::serial;
    for (const auto &[store, other] : model_.conflicts)
      if (const Condition test = leadsForward(*store, *other); !test.isFalse()) {
        isSafe &= test;
        model_.leadForward.emplace_back(store, other);
      }
    std::erase_if(model_.conflicts, [&](const auto &pair) {
      if (isOvertaken(*pair.first, *pair.second))
        isSafe &= testOf(*pair.first, *pair.second);
      return isOvertaken(*pair.first, *pair.second) ||
             (ordered_.contains(pair.first) && ordered_.contains(pair.second));
    });
    return listOrderedWork();
  }

private:
  /// Within one iteration, if both run.
  [[nodiscard]] bool precedes(Instruction &one, Instruction &other) const {
    return places_.lookup(&one) < places_.lookup(&other);
  }

  /// Adds the instructions to the ordered work, with all that they lead to or decide on.
  void order(ArrayRef<Instruction *> seeds) {
    std::size_t next = ordered_.size();
    for (ordered_.insert_range(seeds); next < ordered_.size(); ++next) {
      Instruction &each = *ordered_[next];
      for (User *user : each.users())
        if (loop_.contains(cast<Instruction>(user)) && user != loop_.getLoopLatch()->getTerminator())
          ordered_.insert(cast<Instruction>(user));
      if (!each.isTerminator())
        continue;
      BasicBlock *join = function_.get<PostDominatorTreeAnalysis>()[each.getParent()]->getIDom()->getBlock();
      SetVector<BasicBlock *> blocks(from_range, successors(&each));
      for (std::size_t at = 0; at < blocks.size(); ++at) {
        BasicBlock &block = *blocks[at];
        ordered_.insert_range(make_pointer_range(
            make_range(block.begin(), &block == join ? block.getFirstNonPHIIt() : block.end())));
        if (&block != join)
          blocks.insert_range(successors(&block));
      }
    }
  }

  void sortCarried() {
    constexpr std::size_t mostScans = 8;
    model_.reductions.clear();
    model_.scans.clear();
    std::vector<Carried> left;
    for (const Carried &each : carried_) {
      if (each.step || ordered_.contains(each.phi))
        continue;
      if (std::optional<Carried> sum = each.isOrderFree() ? each : polynomialOf(*each.phi))
        model_.reductions.push_back(std::move(*sum));
      else
        left.push_back(each);
    }
    // One scan may need another.
    while (model_.scans.size() < mostScans &&
           std::erase_if(left, [&](const Carried &each) { return addScan(*each.phi); }) > 0) {
    }
    for (const Carried &each : left)
      order(each.phi);
  }

  /// Of `hash = hash * m + x` with a constant m, however that is spelled, if nothing else needs the hash.
  [[nodiscard]] std::optional<Carried> polynomialOf(PHINode &phi) const {
    Instructions chain;
    chain.insert(&phi);
    addUsers(chain, loop_);
    if (!phi.getType()->isIntegerTy() || phi.getType()->getIntegerBitWidth() > 64)
      return std::nullopt;
    DenseMap<const Value *, std::uint64_t> factors{{&phi, 1}};
    for (Instruction *step : make_first_range(places_)) {
      if (step == &phi || !chain.contains(step))
        continue;
      const auto *by = isa<BinaryOperator>(step) ? dyn_cast<ConstantInt>(step->getOperand(1)) : nullptr;
      const auto factorOf = [&](unsigned side) { return factors.lookup(step->getOperand(side)); };
      std::uint64_t factor = 0;
      if (step->getOpcode() == Instruction::Add || step->getOpcode() == Instruction::Sub)
        factor =
            step->getOpcode() == Instruction::Add ? factorOf(0) + factorOf(1) : factorOf(0) - factorOf(1);
      else if (by && step->getOpcode() == Instruction::Mul)
        factor = factorOf(0) * by->getZExtValue();
      else if (by && step->getOpcode() == Instruction::Shl && by->getValue().ult(by->getBitWidth()))
        factor = factorOf(0) << by->getZExtValue();
      else
        return std::nullopt;
      factors[step] = factor;
    }
    const auto next = factors.find(phi.getIncomingValueForBlock(loop_.getLoopLatch()));
    if (next == factors.end())
      return std::nullopt;
    return Carried{.phi = &phi,
                   .operation = RecurKind::Add,
                   .chain = {chain.begin(), chain.end()},
                   .multiplier = next->second};
  }

  /// All that computes the value, or decides what it is.
  [[nodiscard]] Instructions sliceOf(Value &value) const {
    Instructions slice;
    const auto add = [&](Value *each) {
      if (!loop_.isLoopInvariant(each))
        slice.insert(cast<Instruction>(each));
    };
    add(&value);
    for (std::size_t next = 0; next < slice.size(); ++next) {
      Instruction &each = *slice[next];
      if (isHeaderPhi(&each, loop_))
        continue;
      for_each(each.operand_values(), add);
      BasicBlock *block = each.getParent();
      if (block != loop_.getHeader() &&
          (isa<PHINode>(each) ||
           !function_.get<PostDominatorTreeAnalysis>().dominates(block, loop_.getHeader())))
        for (BasicBlock *from : predecessors(block))
          add(from->getTerminator());
    }
    return slice;
  }

  bool addScan(PHINode &phi) {
    const Instructions cycle = cycleOf(phi, loop_);
    const auto inCycle = [&](Value *each) {
      return each == &phi || cycle.contains(dyn_cast<Instruction>(each));
    };
    NestModel::Scan scan{&phi, cycle.getArrayRef(),
                         sliceOf(*phi.getIncomingValueForBlock(loop_.getLoopLatch()))};
    const auto canRunAhead = [&](Instruction *each) {
      if (isHeaderPhi(each, loop_))
        return each == &phi
                   ? !cycle.empty()
                   : is_contained(map_range(model_.inductions, std::mem_fn(&Carried::phi)), each) ||
                         is_contained(map_range(model_.scans, std::mem_fn(&NestModel::Scan::phi)), each);
      return !ordered_.contains(each) && !each->mayHaveSideEffects() &&
             (inCycle(each) ? onlyAdds(*each, inCycle) : none_of(each->operand_values(), inCycle)) &&
             none_of(model_.conflicts,
                     [&](const auto &pair) { return pair.second == each && precedes(*pair.first, *each); });
    };
    if ((!cycle.empty() && !phi.getType()->isIntOrPtrTy()) ||
        any_of(cycle, [&](Instruction *each) { return isHeaderPhi(each, loop_); }) ||
        !all_of(scan.ahead, canRunAhead))
      return false;
    model_.scans.push_back(std::move(scan));
    return true;
  }

  /// A turn for each lane that stores is quicker than a scatter under a mask. A scan may make that a packed
  /// store.
  void orderScatters() {
    if (any_of(model_.scans, [](const NestModel::Scan &each) { return !each.cycle.empty(); }))
      return;
    for (const auto &[store, access] : model_.accesses)
      if (isa<StoreInst>(store) && lanes_.masks.contains(store->getParent()) &&
          (access.linear ? access.direction() == 0 : lanes_.irregular.contains(addressOf(*store))))
        order(store);
  }

  void orderBlocks() {
    for (BasicBlock *block : loop_.blocks())
      if (const auto work = make_pointer_range(
              make_range(block->getFirstNonPHIIt(), block->getTerminator()->getIterator()));
          lanes_.masks.contains(block) &&
          any_of(work, [&](Instruction *each) { return ordered_.contains(each); }))
        order(to_vector(work));
  }

  /// The loop's indices can be read before it if nothing can change them unnoticed. A store at such an index
  /// is tested never to meet them.
  void offerIndices() {
    SmallPtrSet<const Value *, 4> loads;
    for (const auto &[load, access] : model_.accesses)
      if (isa<LoadInst>(load) && !ordered_.contains(load) && access.isSurelyLinear() &&
          access.direction() != 0 && load->getType()->getScalarSizeInBits() > CHAR_BIT &&
          function_.get<PostDominatorTreeAnalysis>().dominates(load->getParent(), loop_.getHeader()) &&
          none_of(model_.conflicts, [&](const auto &pair) {
            return pair.second == load && model_.accesses.at(pair.first).linear;
          }))
        loads.insert(load);
    tests_.readAhead(std::move(loads));
  }

  /// Whether one of the two is ordered, and the other, which follows it in the source, is going to come
  /// first.
  [[nodiscard]] bool isOvertaken(Instruction &one, Instruction &other) const {
    return ordered_.contains(&one) != ordered_.contains(&other) &&
           ordered_.contains(&one) == precedes(one, other);
  }

  /// Whether the one that comes first in the body runs in vectors, and gets to each place no later than the
  /// other. Lanes then keep their order.
  Condition leadsForward(Instruction &one, Instruction &other) {
    Instruction &earlier = precedes(one, other) ? one : other;
    const Access &first = model_.accesses.at(&earlier);
    const Access &second = model_.accesses.at(&earlier == &one ? &other : &one);
    const auto distances = distancesBetween(first, second, function_.get<ScalarEvolutionAnalysis>());
    return !ordered_.contains(&earlier) && distances && distances->isProved && distances->least >= 0
               ? tests_.isLinear(first) && tests_.isLinear(second)
               : Condition(false);
  }

  Condition testOf(Instruction &store, Instruction &other) {
    const Access &ours = model_.accesses.at(&store);
    const Access &theirs = model_.accesses.at(&other);
    return isOvertaken(store, other) ? tests_.never(ours, theirs)
                                     : tests_.notAcross(ours, theirs, loop_, size_);
  }

  bool mustBeOrdered(Instruction &store, Instruction &other) {
    if (!leadsForward(store, other).isFalse())
      return false;
    const Access &ours = model_.accesses.at(&store);
    const Access &theirs = model_.accesses.at(&other);
    const Condition test = testOf(store, other);
    // Within one array, a test of such a pair would mostly fail.
    return test.isFalse() ||
           (&objectOf(store) == &objectOf(other) &&
            (ordered_.contains(&store) || ((!ours.linear || !theirs.linear) && !test.isTrue())));
  }

  Obstacle listOrderedWork() {
    model_.ordered = {};
    for (Instruction *each : make_first_range(places_)) {
      if (!ordered_.contains(each))
        continue;
      // Apart from its sum, the product would not be fused with it.
      if (isa<BinaryOperator>(each) && any_of(each->operand_values(), isFusibleProduct))
        return cause::fusibleSum;
      if (isHeaderPhi(each, loop_))
        model_.ordered.phis.push_back(cast<PHINode>(each));
      else
        model_.ordered.steps.insert(each);
    }
    return {};
  }

  const Model &function_;
  NestModel &model_;
  Loop &loop_;
  DependenceTests &tests_;
  unsigned size_;
  std::vector<Carried> carried_;
  Lanes lanes_;
  /// The loop's instructions, each after all that can run before it.
  MapVector<Instruction *, std::size_t> places_;
  Instructions ordered_;
};

/// Whether the value is still the phi's, in an iteration that runs none of these blocks.
bool isUnchanged(const Value *value, const PHINode &phi, function_ref<bool(const BasicBlock *)> isSkipped,
                 int depth) {
  const auto *join = dyn_cast<PHINode>(value);
  return value == &phi || (join && depth > 0 && join->getParent() != phi.getParent() &&
                           all_of(join->incoming_values(), [&](const Use &use) {
                             return isSkipped(join->getIncomingBlock(use)) ||
                                    isUnchanged(use, phi, isSkipped, depth - 1);
                           }));
}

} // namespace

Turns turnsOf(const NestModel &model, const Lanes &lanes, const DominatorTree &dominators) {
  constexpr int deepest = 6;
  const Loop &loop = *model.loop;
  const Instructions &steps = model.ordered.steps;
  if (none_of(steps, [&](const Instruction *each) {
        return isa<PHINode>(each) || each->isTerminator() ||
               !dominators.dominates(each->getParent(), loop.getLoopLatch());
      }))
    return {};
  Turns turns{loop.getHeader()};
  const auto isInWork = [&](const BasicBlock *block) {
    return any_of(turns.blocks, [&](const BasicBlock *top) { return dominators.dominates(top, block); });
  };
  for (const Instruction *each : steps)
    if (!isa<PHINode>(each) && !isInWork(each->getParent()))
      turns.blocks.push_back(each->getParent());
  if (!all_of(turns.blocks, [&](const BasicBlock *block) { return lanes.masks.contains(block); }) ||
      !all_of(model.ordered.phis, [&](const PHINode *phi) {
        return isUnchanged(phi->getIncomingValueForBlock(loop.getLoopLatch()), *phi, isInWork, deepest);
      }))
    return {loop.getHeader()};
  // With one such block, a turn need not test again how the lane got there.
  if (auto *only = turns.blocks.size() == 1 ? const_cast<BasicBlock *>(turns.blocks[0]) : nullptr;
      only && lanes.masks.lookup(only) == only && none_of(steps, [&](const Instruction *each) {
        return isa<PHINode>(each) && find(lanes.order, each->getParent()) <= find(lanes.order, only);
      }))
    turns.start = only;
  return turns;
}

Obstacle cutIntoStages(const Model &function, NestModel &model, DependenceTests &tests, unsigned size,
                       bool packs, Condition &isSafe) {
  model.delayed.clear();
  return Stager(function, model, tests, size).run(packs, isSafe);
}

} // namespace looptune
