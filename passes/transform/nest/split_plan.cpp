#include "passes/transform/nest/split.h"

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

class SplitPlanner : SplitPlan {
public:
  SplitPlanner(Loop &outer, FunctionAnalysisManager &analyses)
      : analyses_(analyses),
        evolution_(analyses.getResult<ScalarEvolutionAnalysis>(*outer.getHeader()->getParent())),
        tests_(outer, evolution_) {
    loop = &outer;
  }

  SplitPlan run(unsigned groupSize) {
    size = groupSize;
    model = modelNest(*loop, analyses_);
    obstacle = model.obstacle.empty() ? plan() : model.obstacle;
    return std::move(static_cast<SplitPlan &>(*this));
  }

private:
  std::string plan() {
    if (none_of(*loop, [&](Loop *each) { return takeAsInner(*each); }))
      return "it starts with no inner loop whose count grows or shrinks steadily";
    isValid = tests_.ir().getTrue();
    trips = tests_.tripsOf(*loop, isValid);
    for (const auto &[phi, step] : model.inductions)
      steps.push_back(tests_.expand(step));
    if (!trips || is_contained(steps, nullptr))
      return "its trip count is not known before it runs";
    isValid = tests_.all({isValid, tests_.ir().CreateICmpULT(trips, tests_.ir().getInt64(mostSplitTrips))});

    if (any_of(model.calls, [&](const Instruction *call) { return movesAhead(*call); }))
      return "it may set errno before its inner loop has ended";
    for (PHINode &phi : loop->getHeader()->phis())
      if (!is_contained(make_first_range(model.inductions), &phi) && any_of(phi.users(), [&](User *user) {
            return movesAhead(*cast<Instruction>(user)) && !isHeaderPhi(user);
          }))
        return "its inner loop needs a value of the iteration before";
    if (!addKeptValues())
      return "its inner loop carries a flag or a long double";
    for (BasicBlock *block : leadIn)
      addEntryTest(*cast<BranchInst>(block->getTerminator()));
    for (const auto &[store, other] : model.conflicts)
      if (!addOvertaking(*store, *other) || (store != other && !addOvertaking(*other, *store)))
        return "one iteration may touch what another stores";
    return "";
  }

  [[nodiscard]] bool isHeaderPhi(const Value *value) const {
    return isa<PHINode>(value) && cast<PHINode>(value)->getParent() == loop->getHeader();
  }

  [[nodiscard]] bool movesAhead(const Instruction &instruction) const {
    return inner->contains(&instruction) ||
           leadIn.contains(const_cast<BasicBlock *>(instruction.getParent()));
  }

  std::optional<Line> lineOf(const SCEV *integer) {
    const auto *moving = dyn_cast<SCEVAddRecExpr>(integer);
    const bool moves = moving && moving->getLoop() == loop && moving->isAffine();
    const Line line{tests_.expand(moves ? moving->getStart() : integer),
                    tests_.expand(moves ? moving->getOperand(1) : evolution_.getZero(integer->getType()))};
    return line.start && line.step ? std::optional(line) : std::nullopt;
  }

  bool require(CmpInst::Predicate predicate, const SCEV *one, const SCEV *other) {
    const std::optional<Line> left = lineOf(one);
    const std::optional<Line> right = lineOf(other);
    if (left && right)
      comparisons.push_back({predicate, *left, *right});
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
    if (!isa<SCEVMinMaxExpr>(count) || operands.size() != 2 || !movesWith(count, *loop))
      return count;
    if (!movesWith(operands[0], *loop))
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
    comparisons.clear();
    count = withoutExtremes(isa<SCEVZeroExtendExpr>(count) ? count->operands().front() : count);
    if (!isa<SCEVAddRecExpr>(count) || !runsToItsBound(candidate, evolution_) ||
        !(count->getType()->isIntegerTy(32) || count->getType()->isIntegerTy(64)))
      return false;
    const std::optional<Line> line = lineOf(count);
    const auto *growth = line ? dyn_cast<ConstantInt>(line->step) : nullptr;
    if (!line || !growth || growth->isZero() || !growth->getValue().isSignedIntN(widestGrowth))
      return false;
    inner = &candidate;
    leadIn = leadInOf(candidate);
    repeats = *line;
    return none_of(*loop, [&](const Loop *other) { return leadIn.contains(other->getHeader()); });
  }

  bool addKeptValues() {
    for (PHINode &phi : inner->getHeader()->phis()) {
      const auto *step = dyn_cast_or_null<SCEVConstant>(stepOf(phi, *inner, evolution_));
      carried.emplace_back(&phi, step ? step->getValue() : nullptr);
    }
    for (Instruction *access : make_first_range(model.accesses))
      if (isa<LoadInst>(access) && leadIn.contains(access->getParent()) &&
          is_contained(make_second_range(model.conflicts), access))
        keptLoads.push_back(access);
    return all_of(make_first_range(carried), fillsItsPlace) && all_of(keptLoads, fillsItsPlace);
  }

  void addEntryTest(BranchInst &branch) {
    auto *test = branch.isConditional() ? dyn_cast<ICmpInst>(branch.getCondition()) : nullptr;
    if (!test || !test->getOperand(0)->getType()->isIntegerTy() ||
        leadIn.contains(branch.getSuccessor(0)) == leadIn.contains(branch.getSuccessor(1)))
      return;
    if (require(leadIn.contains(branch.getSuccessor(0)) ? test->getPredicate() : test->getInversePredicate(),
                evolution_.getSCEV(test->getOperand(0)), evolution_.getSCEV(test->getOperand(1))))
      entryTests.push_back(&branch);
  }

  /// False if `ahead` would pass `behind`, and no test can show that they do not meet.
  bool addOvertaking(Instruction &ahead, Instruction &behind) {
    if (!movesAhead(ahead) || leadIn.contains(behind.getParent()))
      return true;
    const NestModel::Access &ours = model.accesses[&ahead];
    const NestModel::Access &theirs = model.accesses[&behind];
    Value *isAlwaysSafe = tests_.notAcross(ours, theirs, *loop, tests_.ir().getInt64(size));
    const auto first = tests_.walkOf(ours, *inner);
    const auto second = tests_.walkOf(theirs, *inner);
    if (first && second)
      overtakings.push_back({*first, *second, tests_.all({isAlwaysSafe})});
    else
      isValid = tests_.all({isValid, isAlwaysSafe});
    return isValid != tests_.ir().getFalse();
  }

  FunctionAnalysisManager &analyses_;
  ScalarEvolution &evolution_;
  DependenceTests tests_;
};

} // namespace

SplitPlan planSplit(Loop &loop, unsigned size, FunctionAnalysisManager &analyses) {
  return SplitPlanner(loop, analyses).run(size);
}

} // namespace looptune
