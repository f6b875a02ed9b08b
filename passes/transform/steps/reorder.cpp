// Vectors run one instruction for all lanes before the next. That is right only if each dependence between
// iterations leads forward in the body. This step moves instructions so that they do:
//
//   a[i] = b[i - 1] + c[i];                 next = b[i + 1];
//   b[i] = d[i];                    ==>     b[i] = d[i];
//   e[i] = b[i + 1];                        a[i] = b[i - 1] + c[i];   e[i] = next;
//
// An access passes only those that it cannot meet within one iteration, so the scalar loop does what it did.
#include "passes/model/dependences.h"
#include "passes/transform/steps/steps.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause nothingBackward{"nothing-backward",
                                "no other order of its body would turn a dependence forward"};

/// No group of lanes spans more iterations.
constexpr std::int64_t furthestThatMatters = 64;

/// An order for the instructions of one block.
class BlockOrder {
public:
  BlockOrder(BasicBlock &block, const NestModel &model, ScalarEvolution &evolution)
      : block_(block), model_(model), evolution_(evolution) {}

  /// Empty if the present order is as good as any.
  std::vector<Instruction *> run() {
    for (Instruction &each : make_range(block_.getFirstNonPHIIt(), std::prev(block_.end())))
      add(each);
    for (const auto &[store, other] : model_.conflicts)
      if (store != other && needs_.contains(store) && needs_.contains(other))
        store->comesBefore(other) ? relate(*store, *other) : relate(*other, *store);
    for (const Carried &each : carriedBy(*model_.loop, evolution_))
      if (each.kind == Carried::Kind::Delayed)
        wishAhead(*each.phi);
    bool improves = false;
    for (const auto &[first, second] : wishes_)
      if (Instructions needed; !place(*first, needed).contains(second)) {
        needs_[second].insert(first);
        improves |= second->comesBefore(first);
      }
    Instructions order;
    for (Instruction *each : make_first_range(needs_))
      place(*each, order);
    return improves ? order.getArrayRef().vec() : std::vector<Instruction *>();
  }

private:
  void add(Instruction &instruction) {
    const auto isBarrier = [](const Instruction &each) {
      return !isa<LoadInst, StoreInst>(each) && (each.mayHaveSideEffects() || each.mayReadFromMemory());
    };
    Instructions needed;
    for (Instruction *earlier : make_first_range(needs_))
      if (isBarrier(*earlier) || isBarrier(instruction) ||
          is_contained(instruction.operand_values(), earlier))
        needed.insert(earlier);
    needs_[&instruction] = std::move(needed);
  }

  /// Of two accesses that may meet.
  void relate(Instruction &earlier, Instruction &later) {
    const Access &one = model_.accesses.at(&earlier);
    const Access &other = model_.accesses.at(&later);
    const std::optional<Distances> distances = distancesBetween(one, other, evolution_);
    if (!distances || !distances->isProved || !one.isSurelyLinear() || !other.isSurelyLinear() ||
        (distances->least <= 0 && distances->most >= 0))
      needs_[&later].insert(&earlier);
    else if (distances->least <= distances->most && std::abs(distances->most) < furthestThatMatters)
      wishes_.push_back(distances->most < 0 ? std::pair(&later, &earlier) : std::pair(&earlier, &later));
  }

  /// LLVM gives each lane the value of the lane before only if no store needs that before it is computed.
  void wishAhead(PHINode &delayed) {
    auto *next = dyn_cast<Instruction>(delayed.getIncomingValueForBlock(model_.loop->getLoopLatch()));
    Instructions users;
    users.insert(&delayed);
    addUsers(users, *model_.loop);
    for (Instruction *user : users)
      if (isa<StoreInst>(user) && needs_.contains(user) && needs_.contains(next))
        wishes_.emplace_back(next, user);
  }

  /// Appends the instruction, after all that must come before it.
  Instructions &place(Instruction &instruction, Instructions &order) const {
    if (!order.contains(&instruction)) {
      for (Instruction *each : needs_.at(&instruction))
        place(*each, order);
      order.insert(&instruction);
    }
    return order;
  }

  BasicBlock &block_;
  const NestModel &model_;
  ScalarEvolution &evolution_;
  /// For each instruction that may move, those that must come before it.
  MapVector<Instruction *, Instructions> needs_;
  /// Pairs whose first had better come before their second.
  std::vector<std::pair<Instruction *, Instruction *>> wishes_;
};

} // namespace

OrRefusal<Plan> planReordering(const Model &function, ArrayRef<Step> schedule) {
  Loop &loop = *schedule.front().loop;
  if (!loop.isInnermost())
    return cause::notInnermost;
  auto model = function.inItsOrder(loop);
  if (!model)
    return model.refusal();
  std::vector<Instruction *> order;
  for (BasicBlock *block : loop.blocks())
    append_range(order, BlockOrder(*block, **model, function.get<ScalarEvolutionAnalysis>()).run());
  if (order.empty())
    return nothingBackward;
  return Plan{.describe =
                  [&loop](SourceNames &) {
                    return std::vector{nameOf(loop) + " runs its body in an order that vectors can keep"};
                  },
              .emit =
                  [order](FunctionAnalysisManager &) {
                    for (Instruction *each : order)
                      each->moveBefore(each->getParent()->getTerminator()->getIterator());
                  }};
}

} // namespace looptune
