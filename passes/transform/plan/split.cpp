#include "passes/transform/plan/split.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace looptune {
namespace {

SetVector<BasicBlock *> leadInOf(const Loop &inner) {
  SetVector<BasicBlock *> blocks;
  blocks.insert(inner.getLoopPreheader());
  for (std::size_t next = 0; next < blocks.size(); ++next)
    if (blocks[next] != inner.getParentLoop()->getHeader())
      blocks.insert_range(predecessors(blocks[next]));
  return {blocks.rbegin(), blocks.rend()};
}

/// A vector of such values has the layout of an array of them.
bool fillsItsPlace(const Instruction *value) {
  const DataLayout &layout = value->getDataLayout();
  return layout.getTypeSizeInBits(value->getType()) == layout.getTypeAllocSizeInBits(value->getType());
}

class SplitPlanner {
public:
  SplitPlanner(SplitPlan &plan, ScalarEvolution &evolution)
      : plan_(plan), model_(*plan.model), loop_(*model_.loop), evolution_(evolution),
        tests_(loop_, evolution) {}

  Obstacle run() {
    if (none_of(loop_, [&](Loop *each) { return takeAsInner(*each); }))
      return cause::noTriangle;
    plan_.trips = tests_.tripsOf(loop_, plan_.isValid);
    if (!plan_.trips.exists() ||
        !all_of(model_.inductions, [&](const Carried &each) { return tests_.ranges().isKnown(each.step); }))
      return cause::unknownCount;
    plan_.isValid &= atMostUnsigned(plan_.trips, mostSplitTrips - 1);

    if (any_of(model_.calls, [&](const Instruction *call) { return movesAhead(*call); }))
      return cause::earlyErrno;
    for (PHINode &phi : loop_.getHeader()->phis())
      if (!is_contained(map_range(model_.inductions, std::mem_fn(&Carried::phi)), &phi) &&
          any_of(phi.users(), [&](User *user) {
            return movesAhead(*cast<Instruction>(user)) && !isHeaderPhi(user, loop_);
          }))
        return cause::innerIsSerial;
    if (!addKeptValues())
      return cause::paddedValue;
    for (BasicBlock *block : plan_.leadIn)
      addEntryTest(*cast<BranchInst>(block->getTerminator()));
    for (const auto &[store, other] : model_.conflicts)
      if (!addOvertaking(*store, *other) || (store != other && !addOvertaking(*other, *store)))
        return Refusal(cause::dependence, *store, *other);
    return {};
  }

private:
  using Line = SplitPlan::Line;

  [[nodiscard]] bool movesAhead(const Instruction &instruction) const {
    return plan_.inner->contains(&instruction) ||
           plan_.leadIn.contains(const_cast<BasicBlock *>(instruction.getParent()));
  }

  std::optional<Line> lineOf(const SCEV *integer) {
    const auto *moving = dyn_cast<SCEVAddRecExpr>(integer);
    const bool moves = moving && moving->getLoop() == &loop_ && moving->isAffine();
    const Line line{moves ? moving->getStart() : integer,
                    moves ? moving->getOperand(1) : evolution_.getZero(integer->getType())};
    return tests_.ranges().isKnown(line.start) && tests_.ranges().isKnown(line.step) ? std::optional(line)
                                                                                     : std::nullopt;
  }

  bool require(CmpInst::Predicate predicate, const SCEV *one, const SCEV *other) {
    const std::optional<Line> left = lineOf(one);
    const std::optional<Line> right = lineOf(other);
    if (left && right)
      plan_.comparisons.push_back({predicate, *left, *right});
    return left && right;
  }

  /// Of a minimum or maximum in a count, takes the side that moves, and requires that it is the right one.
  const SCEV *withoutExtremes(const SCEV *count) {
    SmallVector<const SCEV *> operands(count->operands());
    if (isa<SCEVAddExpr, SCEVMulExpr>(count)) {
      for (const SCEV *&operand : operands)
        operand = withoutExtremes(operand);
      return isa<SCEVAddExpr>(count) ? evolution_.getAddExpr(operands) : evolution_.getMulExpr(operands);
    }
    if (!isa<SCEVMinMaxExpr>(count) || operands.size() != 2 || !movesWith(count, loop_))
      return count;
    if (!movesWith(operands[0], loop_))
      std::swap(operands[0], operands[1]);
    const bool isLeast = isa<SCEVSMinExpr, SCEVUMinExpr>(count);
    const CmpInst::Predicate atMost =
        isa<SCEVSMinExpr, SCEVSMaxExpr>(count) ? CmpInst::ICMP_SLE : CmpInst::ICMP_ULE;
    return require(atMost, operands[isLeast ? 0 : 1], operands[isLeast ? 1 : 0]) ? operands[0] : count;
  }

  bool takeAsInner(Loop &candidate) {
    constexpr unsigned widestGrowth = 12;
    const SCEV *count = evolution_.getBackedgeTakenCount(&candidate);
    if (isa<SCEVCouldNotCompute>(count) || !count->getType()->isIntegerTy())
      return false;
    plan_.comparisons.clear();
    count = withoutExtremes(isa<SCEVZeroExtendExpr>(count) ? count->operands().front() : count);
    if (!isa<SCEVAddRecExpr>(count) || !runsToItsBound(candidate, evolution_) ||
        !(count->getType()->isIntegerTy(32) || count->getType()->isIntegerTy(64)))
      return false;
    const std::optional<Line> line = lineOf(count);
    const auto *growth = line ? dyn_cast<SCEVConstant>(line->step) : nullptr;
    if (!line || !growth || growth->isZero() || !growth->getAPInt().isSignedIntN(widestGrowth))
      return false;
    plan_.inner = &candidate;
    plan_.leadIn = leadInOf(candidate);
    plan_.repeats = *line;
    return none_of(loop_, [&](const Loop *other) { return plan_.leadIn.contains(other->getHeader()); });
  }

  bool addKeptValues() {
    for (const Carried &each : carriedBy(*plan_.inner, evolution_)) {
      const auto *step = dyn_cast_or_null<SCEVConstant>(each.step);
      plan_.carried.emplace_back(each.phi, step ? step->getValue() : nullptr);
    }
    for (Instruction *access : make_first_range(model_.accesses))
      if (isa<LoadInst>(access) && plan_.leadIn.contains(access->getParent()) &&
          is_contained(make_second_range(model_.conflicts), access))
        plan_.keptLoads.push_back(access);
    return all_of(make_first_range(plan_.carried), fillsItsPlace) && all_of(plan_.keptLoads, fillsItsPlace);
  }

  void addEntryTest(BranchInst &branch) {
    auto *test = branch.isConditional() ? dyn_cast<ICmpInst>(branch.getCondition()) : nullptr;
    if (!test || !test->getOperand(0)->getType()->isIntegerTy() ||
        plan_.leadIn.contains(branch.getSuccessor(0)) == plan_.leadIn.contains(branch.getSuccessor(1)))
      return;
    if (require(plan_.leadIn.contains(branch.getSuccessor(0)) ? test->getPredicate()
                                                              : test->getInversePredicate(),
                evolution_.getSCEV(test->getOperand(0)), evolution_.getSCEV(test->getOperand(1))))
      plan_.entryTests.push_back(&branch);
  }

  /// False if `ahead` would pass `behind`, and no test can show that they do not meet.
  bool addOvertaking(Instruction &ahead, Instruction &behind) {
    if (!movesAhead(ahead) || plan_.leadIn.contains(behind.getParent()))
      return true;
    const Access &ours = model_.accesses.at(&ahead);
    const Access &theirs = model_.accesses.at(&behind);
    const Condition isAlwaysSafe = tests_.notAcross(ours, theirs, loop_, plan_.size);
    const auto first = tests_.walkOf(ours, *plan_.inner);
    const auto second = tests_.walkOf(theirs, *plan_.inner);
    if (first && second)
      plan_.overtakings.push_back({*first, *second, isAlwaysSafe});
    else
      plan_.isValid &= isAlwaysSafe;
    return !plan_.isValid.isFalse();
  }

  SplitPlan &plan_;
  const NestModel &model_;
  Loop &loop_;
  ScalarEvolution &evolution_;
  DependenceTests tests_;
};

} // namespace

OrRefusal<SplitPlan> planSplit(const Model &model, ArrayRef<Step> schedule) {
  const Step &step = schedule.front();
  if (step.size == 0)
    return cause::splitAlone;
  auto nest = model.of(*step.loop);
  if (!nest)
    return nest.refusal();
  SplitPlan plan{*nest, step.size};
  if (Obstacle obstacle = SplitPlanner(plan, model.get<ScalarEvolutionAnalysis>()).run())
    return *obstacle;
  return plan;
}

std::vector<std::string> SplitPlan::describe(SourceNames &names) const {
  std::vector<std::string> lines{"the trips of " + nameOf(*inner) + " that " + std::to_string(size) +
                                 " iterations of " + nameOf(*model->loop) + " have in common run ahead"};
  for (const std::string &condition : isValid.describe(names))
    lines.push_back("  if " + condition);
  if (!overtakings.empty())
    lines.emplace_back("  if they pass no access that they meet");
  return lines;
}

} // namespace looptune
