// Fusion: sibling loops run as one, so that their chains overlap and what one stores is still in the cache
// for the next. Each loop keeps the order of its own work. A loop gets a *lead* where a later one needs its
// results from further on:
//
//   for (i = 0; i < n; i++)                 b[0] = f(a[0]);                           the first loop's lead
//   of 1
//     b[i] = f(a[i]);                       for (t = 0; t < count; t++) {
//   for (j = 0; j < n - 1; j++)     ==>       b[t + 1] = f(a[t + 1]);
//     c[j] = b[j] + b[j + 1];                 c[t] = b[t] + b[t + 1];
//                                           }
//                                           both loops as they were, from where they have got to
//
// The last iteration of each loop always stays behind, so the code between and after them gets its values as
// before.
#include "passes/ir/catalog.h"
#include "passes/ir/metadata.h"
#include "passes/model/dependences.h"
#include "passes/model/float_order.h"
#include "passes/model/siblings.h"
#include "passes/transform/emit/stepper.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/steps/steps.h"

#include <llvm/Analysis/AliasAnalysis.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause conditionalSibling{"conditional-sibling",
                                   "whether the next loop runs is not known before it"};
constexpr Cause resultNeeded{"result-needed", "the next loop needs a value that is not known before it"};
constexpr Cause workBetween{"work-between",
                            "the code between it and the next loop touches that loop's memory"};
constexpr Cause noDistance{"no-distance", "the next loop may touch what it touches much later"};
constexpr Cause hintedSibling{"hinted-sibling", "one of the loops has a hint for LLVM's vectoriser"};

/// Its terms can be computed before the first loop.
struct FusionPlan {
  struct Member {
    std::shared_ptr<const NestModel> model;
    Term trips;
    /// How many iterations it is ahead of the last loop.
    std::int64_t lead = 0;

    [[nodiscard]] Loop &loop() const { return *model->loop; }
  };

  std::vector<Member> members;
  /// What the later loops need of the code between the loops, operands first.
  SetVector<Instruction *> leadIn;
  /// What each phi of that code is on the way from one loop to the next.
  DenseMap<const Value *, Value *> arrivals{0};
  Condition isSafe;

  [[nodiscard]] Instruction &start() const { return *members[0].loop().getLoopPreheader()->getTerminator(); }
  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const {
    std::vector<std::string> lines;
    for (const Member &member : drop_end(members))
      lines.push_back(nameOf(member.loop()) + " runs together with " + nameOf(members.back().loop()) +
                      (member.lead > 0 ? ", ahead by " + std::to_string(member.lead) : ""));
    for (const std::string &condition : isSafe.describe(names))
      lines.push_back("  if " + condition);
    return lines;
  }
};

class FusionPlanner {
public:
  FusionPlanner(const Model &function, FusionPlan &plan)
      : function_(function), plan_(plan), evolution_(function.get<ScalarEvolutionAnalysis>()),
        aliases_(function.get<AAManager>()) {}

  Obstacle run() {
    for (Member &member : plan_.members)
      if (Obstacle obstacle = add(member))
        return obstacle;
    // Each lead rests on those of the later loops.
    for (auto early = plan_.members.rbegin(); early != plan_.members.rend(); ++early)
      for (const bool testing : {false, true})
        for (const Member &late : make_range(plan_.members.rbegin(), early))
          if (Obstacle obstacle = keepOrder(*early, late, testing))
            return obstacle;
    return {};
  }

private:
  using Member = FusionPlan::Member;

  Obstacle add(Member &member) {
    const Loop &loop = member.loop();
    const Settings hint = settingsOf(loop);
    if (hint.ivdep || mayNeed(readHint(loop.getLoopID()), Safety::Reassoc))
      return hintedSibling;
    if (FloatOrder(loop).relaxed)
      return cause::relaxedFlags;
    if (!member.model->calls.empty())
      return cause::setsErrno;
    member.trips = testsOf(member).tripsOf(loop, plan_.isSafe);
    if (!member.trips.exists())
      return cause::unknownInnerCount;
    plan_.isSafe &= atMostUnsigned(member.trips - 1, INT32_MAX - 1);
    if (&member == plan_.members.data())
      return {};
    if (Obstacle obstacle = follow(std::prev(&member)->loop(), member))
      return obstacle;
    for (const BasicBlock *block : loop.blocks())
      for (const Instruction &user : *block)
        if (!all_of(user.operand_values(), [&](const Value *operand) {
              return !loop.isLoopInvariant(operand) || fetch(const_cast<Value *>(operand), member);
            }))
          return resultNeeded;
    for (Instruction *between : passed_)
      for (const Access &access : make_second_range(member.model->accesses))
        if (mayMeet(*between, access))
          return workBetween;
    return {};
  }

  [[nodiscard]] DependenceTests testsOf(const Member &member) const {
    return {member.loop(), evolution_, plan_.start()};
  }

  /// Walks from one loop to the next, and requires that every branch goes that way.
  Obstacle follow(const Loop &from, const Member &member) {
    const Loop &to = member.loop();
    SmallPtrSet<BasicBlock *, 2> again{from.getHeader()};
    if (const Loop *around = from.getParentLoop())
      again.insert(around->getHeader());
    const auto leadsOn = [&](const BasicBlock *block) {
      return isPotentiallyReachable(block, to.getHeader(), &again);
    };
    BasicBlock *before = from.getLoopLatch();
    for (BasicBlock *block = from.getExitBlock(); block != to.getHeader();) {
      auto *branch = dyn_cast<BranchInst>(block->getTerminator());
      if (!branch || count_if(successors(block), leadsOn) != 1 ||
          function_.get<LoopAnalysis>().isLoopHeader(block))
        return conditionalSibling;
      for (Instruction &each : *block)
        if (auto *phi = dyn_cast<PHINode>(&each))
          plan_.arrivals[phi] = phi->getIncomingValueForBlock(before);
        else if (isa<LoadInst, StoreInst>(each) && !each.isVolatile() && !each.isAtomic())
          passed_.push_back(&each);
        else if ((each.mayHaveSideEffects() || each.mayReadFromMemory()) &&
                 !isa<NoAliasScopeDeclInst, AssumeInst>(each))
          return workBetween;
      before = std::exchange(block, *find_if(successors(block), leadsOn));
      const std::optional<Condition> taken =
          branch->isConditional() ? conditionOf(*branch->getCondition(), member) : true;
      if (!taken)
        return conditionalSibling;
      plan_.isSafe &= (block == branch->getSuccessor(0) ? *taken : !*taken).meaning([&to](SourceNames &) {
        return nameOf(to) + " runs";
      });
    }
    return {};
  }

  [[nodiscard]] bool isAtHand(const Value *value) const {
    return !isa<Instruction>(value) ||
           function_.get<DominatorTreeAnalysis>().dominates(value, &plan_.start());
  }

  std::optional<Condition> conditionOf(Value &flag, const Member &member) const {
    if (isAtHand(&flag))
      return Condition::ofFlag(flag);
    const auto *test = dyn_cast<ICmpInst>(&flag);
    if (!test)
      return std::nullopt;
    const RangeFinder ranges(member.loop(), evolution_, plan_.start());
    Term left = ranges.termOf(evolution_.getSCEV(test->getOperand(0)), test->isSigned());
    Term right = ranges.termOf(evolution_.getSCEV(test->getOperand(1)), test->isSigned());
    if (!allExist({left, right}))
      return std::nullopt;
    // Each relation is one of two, or the opposite of one.
    const CmpInst::Predicate relation = test->getPredicate();
    if (ICmpInst::isLT(relation) || ICmpInst::isGE(relation))
      std::swap(left, right);
    const Condition holds = test->isEquality() ? equal(left, right)
                            : test->isSigned() ? left <= right
                                               : atMostUnsigned(left, right);
    return test->isTrueWhenEqual() ? holds : !holds;
  }

  /// Makes a value from before the member's loop part of the lead-in. False if it cannot be had that early.
  bool fetch(Value *value, const Member &member) {
    auto *instruction = dyn_cast<Instruction>(value);
    if (isAtHand(value) || plan_.leadIn.contains(instruction))
      return true;
    if (isa<PHINode, AllocaInst>(instruction))
      return plan_.arrivals.contains(value) && fetch(plan_.arrivals[value], member) &&
             plan_.leadIn.insert(instruction);
    if (function_.get<LoopAnalysis>().getLoopFor(instruction->getParent()) != member.loop().getParentLoop() ||
        !all_of(instruction->operand_values(), [&](Value *operand) { return fetch(operand, member); }))
      return false;
    if (const auto *load = dyn_cast<LoadInst>(instruction)) {
      const auto changes = [&](const Access &access) { return mayMeet(*instruction, access); };
      for (const Member &earlier : make_range(std::as_const(plan_.members).data(), &member))
        if (any_of(make_second_range(earlier.model->accesses), changes))
          return false;
      if (any_of(passed_, [&](const Instruction *each) {
            return isa<StoreInst>(each) &&
                   !aliases_.isNoAlias(MemoryLocation::get(each), MemoryLocation::get(load));
          }))
        return false;
    }
    return plan_.leadIn.insert(instruction);
  }

  /// `between` is a load or a store.
  [[nodiscard]] bool mayMeet(const Instruction &between, const Access &access) const {
    return !(isa<LoadInst>(between) && isa<LoadInst>(access.instruction)) &&
           (!access.array || !aliases_.isNoAlias(MemoryLocation::get(&between), *access.array));
  }

  [[nodiscard]] bool areKnownApart(const Access &one, const Access &other) const {
    return one.array && other.array && !one.row && !other.row && aliases_.isNoAlias(*one.array, *other.array);
  }

  /// No iteration of `late` may meet one of `early` that is then still to come. Raises the lead of `early`
  /// for that, or else adds the tests for the lead that it has.
  Obstacle keepOrder(Member &early, const Member &late, bool testing) {
    constexpr std::int64_t longestLead = 8;
    for (const Access &one : make_second_range(early.model->accesses))
      for (const Access &other : make_second_range(late.model->accesses)) {
        if ((isa<LoadInst>(one.instruction) && isa<LoadInst>(other.instruction)) || areKnownApart(one, other))
          continue;
        const std::optional<Distances> distances = distancesBetween(other, one, evolution_);
        if (distances && distances->least <= distances->most && distances->most <= longestLead)
          early.lead = std::max(early.lead, late.lead + distances->most);
        early.lead = std::max(early.lead, late.lead);
        const bool isOneArray = &objectOf(*one.instruction) == &objectOf(*other.instruction);
        const Condition test =
            testing && (distances || !isOneArray) ? staysAhead(early, one, late, other) : !testing;
        if (test.isFalse())
          return Refusal(noDistance, *one.instruction, *other.instruction);
        plan_.isSafe &=
            test.meaning([first = one.instruction, second = other.instruction](SourceNames &names) {
              return describePair(*first, *second, names) + " keep their order";
            });
      }
    return {};
  }

  [[nodiscard]] Condition staysAhead(const Member &early, const Access &one, const Member &late,
                                     const Access &other) const {
    const auto ours = testsOf(early).walkOf(one, early.loop());
    const auto theirs = testsOf(late).walkOf(other, late.loop());
    if (!ours || !theirs)
      return false;
    const auto wholeOf = [](const DependenceTests::Walk &walk, const Term &trips) {
      const Term moved = walk.stride * (trips - 1);
      return Range{walk.low + smaller(moved, 0), walk.end + larger(moved, 0)};
    };
    const Term gained = ours->stride * (std::max<std::int64_t>(early.lead - late.lead, 0) + 1);
    const Condition isAhead =
        equal(ours->stride, theirs->stride) && ((0 <= gained && theirs->end <= ours->low + gained) ||
                                                (gained <= 0 && ours->end + gained <= theirs->low));
    return ours->isValid && theirs->isValid &&
           (isAhead || areApart(wholeOf(*ours, early.trips), wholeOf(*theirs, late.trips)));
  }

  const Model &function_;
  FusionPlan &plan_;
  ScalarEvolution &evolution_;
  AAResults &aliases_;
  /// The loads and stores between the loops so far, which the later loops are going to overtake.
  std::vector<Instruction *> passed_;
};

class Fuser {
public:
  explicit Fuser(const FusionPlan &plan)
      : plan_(plan), function_(*plan.start().getFunction()), ir_(function_.getContext()),
        variables_(function_) {}

  void run(ScalarEvolution &evolution) {
    Term together = INT32_MAX;
    for (const Member &member : plan_.members)
      together = smaller(together, member.trips - (member.lead + 1));
    Value *count = TestWriter(evolution, plan_.start()).write(choose(plan_.isSafe, together, 0));
    BasicBlock *before = plan_.start().getParent();
    BasicBlock *rest = before->splitBasicBlock(&plan_.start());
    before->getTerminator()->eraseFromParent();
    BasicBlock *fused = BasicBlock::Create(ir_.getContext(), "", &function_, rest);
    ir_.SetInsertPoint(before);
    ir_.CreateCondBr(ir_.CreateICmpSGT(count, ir_.getInt64(0)), fused, rest);
    ir_.SetInsertPoint(fused);
    for (Instruction *each : plan_.leadIn)
      if (isa<PHINode>(each))
        early_[each] = copyIn(early_, plan_.arrivals.at(each));
      else
        RemapInstruction(cast<Instruction>(early_[each] = ir_.Insert(each->clone())), early_,
                         RF_NoModuleLevelChanges | RF_IgnoreMissingLocals);
    for (const Member &member : plan_.members)
      start(member);
    BranchInst *latch = writeCountedLoop(ir_, count, [&](Value *) {
      for (const Member &member : plan_.members)
        steppers_.at(&member).writeIteration(true);
    });
    const Instruction &first = *plan_.members[0].loop().getLoopLatch()->getTerminator();
    copyMetadata(false, first, *latch);
    latch->setDebugLoc(first.getDebugLoc());
    ir_.CreateBr(rest);
    for (const Member &member : plan_.members)
      resume(member);
    variables_.promote();
  }

private:
  using Member = FusionPlan::Member;

  /// Runs the loop's lead.
  void start(const Member &member) {
    Stepper &stepper =
        steppers_.try_emplace(&member, ir_, variables_, member.loop(), member.model->declaresScopes)
            .first->second;
    stepper.outside.insert(early_.begin(), early_.end());
    stepper.start();
    ir_.CreateStore(ir_.getTrue(), hasRun_[&member] = variables_.make(ir_.getInt1Ty()));
    IRBuilder<>(hasRun_[&member]->getNextNode()).CreateStore(ir_.getFalse(), hasRun_[&member]);
    if (member.lead > 0)
      repeat(ir_, ir_.getInt64(member.lead), [&](Value *) { stepper.writeIteration(false); });
  }

  /// Lets the loop go on from where the fused one has left it, with no hint.
  void resume(const Member &member) {
    Loop &loop = member.loop();
    BasicBlock *before = loop.getLoopPreheader();
    ir_.SetInsertPoint(before->getTerminator());
    Value *hasRun = ir_.CreateLoad(ir_.getInt1Ty(), hasRun_[&member]);
    ir_.CreateStore(ir_.getFalse(), hasRun_[&member]);
    for (PHINode &phi : loop.getHeader()->phis())
      phi.setIncomingValueForBlock(before, ir_.CreateSelect(hasRun, steppers_.at(&member).get(phi),
                                                            phi.getIncomingValueForBlock(before)));
    for_each(loop.getLoopsInPreorder(), [](Loop *each) { leaveUnhinted(*each); });
  }

  const FusionPlan &plan_;
  Function &function_;
  IRBuilder<> ir_;
  Variables variables_;
  ValueToValueMapTy early_;
  std::map<const Member *, Stepper> steppers_;
  DenseMap<const Member *, AllocaInst *> hasRun_;
};

} // namespace

OrRefusal<Plan> planFusion(const Model &model, ArrayRef<Step> schedule) {
  const Step &step = schedule.front();
  FusionPlan plan;
  for (Loop *loop : siblingsFrom(*step.loop, step.size, model.get<LoopAnalysis>())) {
    auto modelled = model.inItsOrder(*loop);
    if (!modelled)
      return modelled.refusal();
    plan.members.push_back({*modelled});
  }
  if (plan.members.size() < step.size)
    return cause::noSiblings;
  if (Obstacle obstacle = FusionPlanner(model, plan).run())
    return *obstacle;
  return Plan{.describe = [plan](SourceNames &names) { return plan.describe(names); },
              .emit =
                  [plan](FunctionAnalysisManager &analyses) {
                    Fuser(plan).run(analyses.getResult<ScalarEvolutionAnalysis>(*plan.start().getFunction()));
                  },
              .role = Plan::Role::Rearranges};
}

} // namespace looptune
