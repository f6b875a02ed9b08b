#include "passes/transform/plan/band.h"

#include "passes/model/dependences.h"

#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

using Planned = OrRefusal<std::variant<BandPlan, AccumulatorsPlan>>;

class BandPlanner {
public:
  BandPlanner(const Model &function, const NestModel &model, ArrayRef<Loop *> loops, bool interchanges,
              BandPlan &plan)
      : interchanges_(interchanges), function_(function), model_(model), loops_(loops), nest_(*loops.front()),
        plan_(plan), later_(function.get<PostDominatorTreeAnalysis>()),
        tests_(nest_, function.get<ScalarEvolutionAnalysis>()) {}

  Obstacle run() {
    for (Loop *loop : loops_)
      if (Obstacle obstacle = addMember(*loop))
        return obstacle;
    if (Obstacle obstacle = divide())
      return obstacle;
    plan_.band.back().isReversed = interchanges_ && any_of(model_.conflicts, [&](const auto &pair) {
                                     return slides(*pair.first, *pair.second);
                                   });
    for (const auto &[store, other] : model_.conflicts)
      if (!keepOrder(*store, *other))
        return Refusal(cause::orderDependence, *store, *other);
    return {};
  }

private:
  using Member = BandPlan::Member;

  Obstacle addMember(Loop &loop) {
    const Member &member =
        plan_.band.emplace_back(Member{&loop, tests_.tripsOf(loop, plan_.isSafe),
                                       carriedBy(loop, function_.get<ScalarEvolutionAnalysis>())});
    if (!member.trips.exists())
      return cause::unknownInnerCount;
    // A count that wrapped to 0 would end the strips at once, and a huge one would overflow them.
    plan_.isSafe &= atMostUnsigned(member.trips - 1, INT32_MAX - 1);
    if (!all_of(member.inductions,
                [&](const Carried &each) { return each.step && tests_.ranges().isKnown(each.step); }))
      return cause::accumulator;
    return refuseIf(&loop != &nest_ && !requireEntry(loop), cause::conditionalInner);
  }

  /// Requires that the loop runs in each iteration of the one around it. Otherwise its count may be nonsense.
  bool requireEntry(const Loop &loop) {
    for (const DomTreeNode *node = function_.get<DominatorTreeAnalysis>()[loop.getLoopPreheader()];
         node->getBlock() != loop.getParentLoop()->getHeader(); node = node->getIDom()) {
      BasicBlock *above = node->getIDom()->getBlock();
      if (later_.dominates(node->getBlock(), above))
        continue;
      auto *branch = cast<BranchInst>(above->getTerminator());
      if (node->getBlock()->getSinglePredecessor() != above || !nest_.isLoopInvariant(branch->getCondition()))
        return false;
      const bool wanted =
          plan_.settled.emplace_back(branch, branch->getSuccessor(0) == node->getBlock()).second;
      const Condition taken = Condition::ofFlag(*branch->getCondition());
      plan_.isSafe &=
          (wanted ? taken : !taken).meaning([&loop](SourceNames &) { return nameOf(loop) + " runs"; });
    }
    return true;
  }

  /// The loops of the band, short of the last, that hold both.
  [[nodiscard]] ArrayRef<Member> around(const Instruction &one, const Instruction &other) const {
    return ArrayRef(plan_.band).drop_back().take_while([&](const Member &each) {
      return each.loop->contains(&one) && each.loop->contains(&other);
    });
  }

  /// Within one iteration of the loops around both.
  [[nodiscard]] bool mayPrecede(const Instruction &one, const Instruction &other) const {
    const SmallPtrSet<BasicBlock *, 1> end{around(one, other).back().loop->getLoopLatch()};
    return isPotentiallyReachable(&one, &other, &end);
  }

  Obstacle divide() {
    const Loop &last = *loops_.back();
    SmallVector<Instruction *> early;
    SmallVector<Instruction *> inside;
    SmallVector<Instruction *> late;
    for (Instruction *access : make_first_range(model_.accesses))
      if (!isa<LoadInst>(access))
        (last.contains(access)                           ? inside
         : mayPrecede(last.getHeader()->back(), *access) ? late
                                                         : early)
            .push_back(access);
    if (inside.empty())
      return cause::innerStoresNothing;
    plan_.before = partOf(early, nest_, later_);
    plan_.middle = partOf(inside, nest_, later_, loops_);
    plan_.after = partOf(late, nest_, later_);
    const auto yieldsToMiddle = [&](const Loop *loop) {
      return any_of(loop->getExitBlock()->phis(),
                    [&](PHINode &phi) { return plan_.middle.needed.contains(&phi); });
    };
    return refuseIf(any_of(drop_begin(loops_), yieldsToMiddle), cause::innerResultNeeded);
  }

  Condition notAcross(Instruction &one, Instruction &other, const Member &member) {
    return tests_.notAcross(model_.accesses.at(&one), model_.accesses.at(&other), *member.loop, member.trips);
  }

  Condition never(Instruction &one, Instruction &other) {
    return tests_.never(model_.accesses.at(&one), model_.accesses.at(&other));
  }

  /// Every run of `first` is going to come before every run of `second`.
  Condition testAcrossParts(Instruction &first, Instruction &second) {
    if (mayPrecede(second, first))
      return never(first, second);
    Condition all;
    for (const Member &member : around(first, second))
      all &= notAcross(first, second, member);
    return all;
  }

  /// As in `out[i + k] += in[i] * shape[k]`: where the two meet, the one with the later i has the earlier k.
  /// So k can move outside if it counts down.
  [[nodiscard]] bool slides(Instruction &store, Instruction &other) const {
    const Access &ours = model_.accesses.at(&store);
    const Access &theirs = model_.accesses.at(&other);
    if (ours.address != theirs.address || ours.size != theirs.size || !ours.linear ||
        ours.linear->inner.size() != 1 || ours.linear->inner[0].first != loops_.back())
      return false;
    const auto constantOf = [](const SCEV *each) -> std::int64_t {
      const auto *known = dyn_cast<SCEVConstant>(each);
      return known && known->getAPInt().isSignedIntN(16) ? known->getAPInt().getSExtValue() : 0;
    };
    const std::int64_t stride = constantOf(ours.linear->stride);
    const std::int64_t step = constantOf(ours.linear->inner[0].second);
    const auto [least, most] = std::minmax({std::abs(stride), std::abs(step)});
    return stride * step > 0 && constantOf(ours.size) > 0 && least >= constantOf(ours.size) &&
           most <= 2 * least;
  }

  /// Strips of a loop may be put around other loops if the two meet only within one iteration of it, or only
  /// within one of all those.
  Condition testInMiddle(Instruction &store, Instruction &other) {
    // Each strip repeats the loads around the last loop.
    if (!loops_.back()->contains(&other))
      return never(store, other);
    if (plan_.band.back().isReversed)
      return slides(store, other) ? tests_.isLinear(model_.accesses.at(&store))
                                  : notAcross(store, other, plan_.band.back());
    Condition outside;
    Condition all;
    for (const Member &member : plan_.band) {
      const Condition own = notAcross(store, other, member);
      all &= own || outside;
      outside &= own;
    }
    return all.meaning([&store, &other](SourceNames &names) {
      return describePair(store, other, names) + " keep their order";
    });
  }

  /// Adds the pair's tests. False if they could never pass.
  bool keepOrder(Instruction &store, Instruction &other) {
    const std::array parts{&plan_.before, &plan_.middle, &plan_.after};
    const auto *const own = find_if(parts, [&](const Part *part) { return part->needed.contains(&store); });
    // A load may be in several parts.
    for (const auto *part = parts.begin(); part != parts.end(); ++part)
      if ((*part)->needed.contains(&other) && (part != own || *part == &plan_.middle))
        plan_.isSafe &= part == own  ? testInMiddle(store, other)
                        : own < part ? testAcrossParts(store, other)
                                     : testAcrossParts(other, store);
    return !plan_.isSafe.isFalse();
  }

  bool interchanges_;
  const Model &function_;
  const NestModel &model_;
  ArrayRef<Loop *> loops_;
  Loop &nest_;
  BandPlan &plan_;
  const PostDominatorTree &later_;
  DependenceTests tests_;
};

/// The plan's loops all stay whole.
Planned planLoops(const Model &function, ArrayRef<Loop *> loops, bool interchanges) {
  Loop &nest = *loops.front();
  auto modelled = function.of(nest);
  if (!modelled)
    return modelled.refusal();
  const NestModel &model = **modelled;
  if (!model.calls.empty())
    return cause::setsErrno;
  if (!all_of(loops, [&](const Loop *loop) {
        return runsToItsBound(*loop, function.get<ScalarEvolutionAnalysis>());
      }))
    return cause::innerEndsEarly;
  if (any_of(nest.getExitBlock()->phis(),
             [&](const PHINode &phi) { return !nest.isLoopInvariant(phi.getIncomingValue(0)); }))
    return cause::resultUsedAfter;
  if (AccumulatorsPlan preparation = planAccumulators(function, model, *loops.back());
      !preparation.moves.empty())
    return preparation;
  BandPlan plan{.declaresScopes = model.declaresScopes};
  if (Obstacle obstacle = BandPlanner(function, model, loops, interchanges, plan).run())
    return *obstacle;
  return plan;
}

/// Whether the loop stores down a column, and the loop around it goes along the row.
bool walksColumns(const Loop &loop, ScalarEvolution &evolution) {
  return any_of(loop.blocks(), [&](BasicBlock *block) {
    return any_of(*block, [&](Instruction &each) {
      return isa<StoreInst>(each) && Access::of(each, *loop.getParentLoop(), evolution).direction() == 1 &&
             movesWith(evolution.getSCEV(addressOf(each)), loop) &&
             Access::of(each, loop, evolution).direction() != 1;
    });
  });
}

/// The inner loop with the most loops in it. Of several it is one that walks columns, and then the last,
/// since loops before that mostly prepare for it.
Loop *mainLoopIn(const Loop &loop, const Model &model) {
  const auto rank = [&](const Loop *each) {
    return std::tuple(each->getLoopsInPreorder().size(),
                      walksColumns(*each, model.get<ScalarEvolutionAnalysis>()),
                      model.get<DominatorTreeAnalysis>().getNode(each->getHeader())->getLevel());
  };
  return *max_element(loop.getSubLoops(),
                      [&](const Loop *one, const Loop *other) { return rank(one) < rank(other); });
}

Planned planInterchange(const Model &model, Loop &loop) {
  const std::array loops{&loop, mainLoopIn(loop, model)};
  Planned planned = planLoops(model, loops, true);
  if (auto *plan = planned ? std::get_if<BandPlan>(&*planned) : nullptr) {
    plan->band.back().strip = 1;
    copy_if(loop.getSubLoops(), std::back_inserter(plan->siblings), [&](const Loop *each) {
      return each != loops.back() && walksColumns(*each, model.get<ScalarEvolutionAnalysis>());
    });
  }
  return planned;
}

Planned planTiles(const Model &model, Loop &loop, unsigned size) {
  SmallVector<Loop *> loops{&loop};
  while (!loops.back()->isInnermost())
    loops.push_back(mainLoopIn(*loops.back(), model));
  // The deepest band that has a plan gets the tiles.
  for (;; loops.pop_back()) {
    const unsigned most = model.get<ScalarEvolutionAnalysis>().getSmallConstantMaxTripCount(loops.back());
    Planned planned = most > 0 && most <= size ? Planned(cause::fitsOneTile) : planLoops(model, loops, false);
    if (auto *plan = planned ? std::get_if<BandPlan>(&*planned) : nullptr)
      for (BandPlan::Member &member : plan->band)
        member.strip = size;
    if (planned || loops.size() == 2)
      return planned;
  }
}

} // namespace

Planned planBand(const Model &model, ArrayRef<Step> schedule) {
  const Step &step = schedule.front();
  if (step.loop->isInnermost())
    return cause::noInnerLoop;
  return step.is(&Settings::interchange) ? planInterchange(model, *step.loop)
                                         : planTiles(model, *step.loop, step.size);
}

std::vector<std::string> BandPlan::describe(SourceNames &names) const {
  const std::string first = nameOf(*band.front().loop);
  return withConditions(band.back().strip == 1
                            ? first + " moves inside " + nameOf(*band.back().loop) +
                                  (band.back().isReversed ? ", which runs backwards" : "")
                            : first + " and " + std::to_string(band.size() - 1) +
                                  " inside it run in strips of " + std::to_string(band.back().strip),
                        isSafe, names);
}

} // namespace looptune
