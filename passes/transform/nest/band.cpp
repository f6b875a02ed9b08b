#include "passes/transform/nest/band.h"

#include "passes/transform/nest/dependences.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

class BandPlanner : BandPlan {
public:
  BandPlanner(ArrayRef<Loop *> loops, FunctionAnalysisManager &analyses)
      : loops_(loops), nest_(*loops.front()), function_(*nest_.getHeader()->getParent()), analyses_(analyses),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(function_)),
        later_(analyses.getResult<PostDominatorTreeAnalysis>(function_)), tests_(nest_, evolution_) {}

  BandPlan run() {
    isSafe = tests_.ir().getTrue();
    if (model() && all_of(loops_, [&](Loop *loop) { return addMember(*loop); }) && divide())
      for (const auto &[store, other] : model_.conflicts)
        if (!keepOrder(*store, *other)) {
          dependence = {store, other};
          refuse("another order could change what is read or stored last");
          break;
        }
    return std::move(static_cast<BandPlan &>(*this));
  }

private:
  bool refuse(const std::string &reason) {
    obstacle = reason;
    return false;
  }

  bool model() {
    model_ = modelNest(nest_, analyses_);
    if (!model_.obstacle.empty())
      return refuse(model_.obstacle);
    if (!model_.calls.empty())
      return refuse("it has a call that sets errno");
    if (!all_of(loops_, [&](const Loop *loop) { return runsToItsBound(*loop, evolution_); }))
      return refuse("a loop inside it can end early");
    if (any_of(nest_.getExitBlock()->phis(),
               [&](const PHINode &phi) { return !nest_.isLoopInvariant(phi.getIncomingValue(0)); }))
      return refuse("a value that it computes is used after it");
    if (carryInMemory(*loops_.back(), model_, analyses_))
      model_ = modelNest(nest_, analyses_);
    declaresScopes = model_.declaresScopes;
    return model_.obstacle.empty() || refuse(model_.obstacle);
  }

  bool addMember(Loop &loop) {
    Member &member = band.emplace_back(Member{&loop, tests_.tripsOf(loop, isSafe)});
    if (!member.trips)
      return refuse("the trip counts in it are not all known before it runs");
    // A count that wrapped to 0 would end the strips at once, and a huge one would overflow them.
    IRBuilderBase &ir = tests_.ir();
    isSafe = tests_.all(
        {isSafe, ir.CreateICmpULT(ir.CreateSub(member.trips, ir.getInt64(1)), ir.getInt64(INT32_MAX))});
    for (PHINode &phi : loop.getHeader()->phis()) {
      const SCEV *step = stepOf(phi, loop, evolution_);
      if (!member.inductions.emplace_back(&phi, step ? tests_.expand(step) : nullptr).second)
        return refuse("a loop in it carries a value that has no element of an array to wait in");
    }
    return &loop == &nest_ || requireEntry(loop) || refuse("a loop inside it runs only in some iterations");
  }

  /// Requires that the loop runs in each iteration of the one around it. Otherwise its count may be nonsense.
  bool requireEntry(const Loop &loop) {
    for (const DomTreeNode *node =
             analyses_.getResult<DominatorTreeAnalysis>(function_)[loop.getLoopPreheader()];
         node->getBlock() != loop.getParentLoop()->getHeader(); node = node->getIDom()) {
      BasicBlock *above = node->getIDom()->getBlock();
      if (later_.dominates(node->getBlock(), above))
        continue;
      auto *branch = cast<BranchInst>(above->getTerminator());
      if (node->getBlock()->getSinglePredecessor() != above || !nest_.isLoopInvariant(branch->getCondition()))
        return false;
      const bool wanted = settled.emplace_back(branch, branch->getSuccessor(0) == node->getBlock()).second;
      isSafe = tests_.all(
          {isSafe, wanted ? branch->getCondition() : tests_.ir().CreateNot(branch->getCondition())});
    }
    return true;
  }

  /// The loops of the band, short of the last, that hold both.
  [[nodiscard]] ArrayRef<Member> around(const Instruction &one, const Instruction &other) const {
    return ArrayRef(band).drop_back().take_while(
        [&](const Member &each) { return each.loop->contains(&one) && each.loop->contains(&other); });
  }

  /// Within one iteration of the loops around both.
  [[nodiscard]] bool mayPrecede(const Instruction &one, const Instruction &other) const {
    const SmallPtrSet<BasicBlock *, 1> end{around(one, other).back().loop->getLoopLatch()};
    return isPotentiallyReachable(&one, &other, &end);
  }

  bool divide() {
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
      return refuse("the loop inside it stores nothing");
    before = partOf(early, nest_, later_);
    middle = partOf(inside, nest_, later_, loops_);
    after = partOf(late, nest_, later_);
    return none_of(drop_begin(loops_),
                   [&](const Loop *loop) {
                     return any_of(loop->getExitBlock()->phis(),
                                   [&](PHINode &phi) { return middle.needed.contains(&phi); });
                   }) ||
           refuse("a value that a loop inside it computes is needed again");
  }

  Value *notAcross(Instruction &one, Instruction &other, const Member &member) {
    return tests_.notAcross(model_.accesses[&one], model_.accesses[&other], *member.loop, member.trips);
  }

  Value *never(Instruction &one, Instruction &other) {
    return tests_.never(model_.accesses[&one], model_.accesses[&other]);
  }

  /// Every run of `first` is going to come before every run of `second`.
  Value *testAcrossParts(Instruction &first, Instruction &second) {
    if (mayPrecede(second, first))
      return never(first, second);
    return tests_.all(to_vector(map_range(
        around(first, second), [&](const Member &each) { return notAcross(first, second, each); })));
  }

  /// Strips of a loop may be put around other loops if the two meet only within one iteration of it, or only
  /// within one of all those.
  Value *testInMiddle(Instruction &store, Instruction &other) {
    // Each strip repeats the loads around the last loop.
    if (!loops_.back()->contains(&other))
      return never(store, other);
    Value *outside = tests_.ir().getTrue();
    SmallVector<Value *> conditions;
    for (const Member &member : band) {
      Value *own = notAcross(store, other, member);
      conditions.push_back(tests_.either(own, outside));
      outside = tests_.all({outside, own});
    }
    return tests_.all(conditions);
  }

  /// Adds the pair's tests. False if they could never pass.
  bool keepOrder(Instruction &store, Instruction &other) {
    const std::array parts{&before, &middle, &after};
    const auto *const own = find_if(parts, [&](const Part *part) { return part->needed.contains(&store); });
    // A load may be in several parts.
    for (const auto *part = parts.begin(); part != parts.end(); ++part)
      if ((*part)->needed.contains(&other) && (part != own || *part == &middle))
        isSafe = tests_.all({isSafe, part == own  ? testInMiddle(store, other)
                                     : own < part ? testAcrossParts(store, other)
                                                  : testAcrossParts(other, store)});
    return isSafe != tests_.ir().getFalse();
  }

  ArrayRef<Loop *> loops_;
  Loop &nest_;
  Function &function_;
  FunctionAnalysisManager &analyses_;
  ScalarEvolution &evolution_;
  const PostDominatorTree &later_;
  DependenceTests tests_;
  NestModel model_;
};

/// Whether the loop stores down a column, and the loop around it goes along the row.
bool walksColumns(const Loop &loop, ScalarEvolution &evolution) {
  const auto isAlongRow = [&](const SCEV *address, const Loop *along, Instruction &store) {
    const auto *moving = dyn_cast<SCEVAddRecExpr>(address);
    return moving && moving->getLoop() == along &&
           moving->getStepRecurrence(evolution) == evolution.getElementSize(&store);
  };
  return any_of(loop.blocks(), [&](BasicBlock *block) {
    return any_of(*block, [&](Instruction &each) {
      const auto *address =
          isa<StoreInst>(each) ? dyn_cast<SCEVAddRecExpr>(evolution.getSCEV(each.getOperand(1))) : nullptr;
      return address && !isAlongRow(address, &loop, each) &&
             isAlongRow(address->getStart(), loop.getParentLoop(), each);
    });
  });
}

/// The inner loop with the most loops in it. Of several it is one that walks columns, and then the last,
/// since loops before that mostly prepare for it.
Loop *mainLoopIn(const Loop &loop, FunctionAnalysisManager &analyses) {
  Function &function = *loop.getHeader()->getParent();
  const auto rank = [&](const Loop *each) {
    return std::tuple(
        each->getLoopsInPreorder().size(),
        walksColumns(*each, analyses.getResult<ScalarEvolutionAnalysis>(function)),
        analyses.getResult<DominatorTreeAnalysis>(function).getNode(each->getHeader())->getLevel());
  };
  return *max_element(loop.getSubLoops(),
                      [&](const Loop *one, const Loop *other) { return rank(one) < rank(other); });
}

constexpr const char *noInnerLoop = "it has no loop inside it";

} // namespace

BandPlan planInterchange(Loop &loop, FunctionAnalysisManager &analyses) {
  if (loop.isInnermost())
    return {.obstacle = noInnerLoop};
  const std::array loops{&loop, mainLoopIn(loop, analyses)};
  BandPlan plan = BandPlanner(loops, analyses).run();
  if (plan.obstacle.empty())
    plan.band.back().strip = 1;
  copy_if(loop.getSubLoops(), std::back_inserter(plan.siblings), [&](const Loop *each) {
    return each != loops.back() &&
           walksColumns(*each, analyses.getResult<ScalarEvolutionAnalysis>(*loop.getHeader()->getParent()));
  });
  return plan;
}

BandPlan planTiles(Loop &loop, unsigned size, FunctionAnalysisManager &analyses) {
  Function &function = *loop.getHeader()->getParent();
  SmallVector<Loop *> loops{&loop};
  while (!loops.back()->isInnermost())
    loops.push_back(mainLoopIn(*loops.back(), analyses));
  BandPlan plan{.obstacle = noInnerLoop};
  for (; loops.size() > 1 && !plan.obstacle.empty(); loops.pop_back())
    if (const unsigned most =
            analyses.getResult<ScalarEvolutionAnalysis>(function).getSmallConstantMaxTripCount(loops.back());
        most > 0 && most <= size)
      plan.obstacle = "the loop inside it fits one tile";
    else
      plan = BandPlanner(loops, analyses).run();
  for (BandPlan::Member &member : plan.band)
    member.strip = size;
  return plan;
}

} // namespace looptune
