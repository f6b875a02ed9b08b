// Splits a loop's iterations where its clamps, mirrors and tests for an edge stop acting. The *interior* runs
// in a copy without them, which keeps the loop's other hints:
//
//   for (x = 0; x < width; x++)                     for (x = 0; x < r; x++)          as it was
//     for (d = -r; d <= r; d++)             ==>     for (; x < width - r; x++)       sum += in[x + d];
//       sum += in[clamp(x + d, 0, width - 1)];      for (; x < width; x++)           as it was
//
// Which outcome is the interior's is a guess. A wrong one only leaves the interior short.
#include "passes/model/dependences.h"
#include "passes/transform/emit/stepper.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/steps/steps.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace looptune {
namespace {

constexpr Cause noEdge{"no-edge", "it has no clamp or test that acts only near its ends"};

/// Its terms can be computed in the loop's preheader.
struct InteriorPlan {
  std::shared_ptr<const NestModel> model;
  Term trips;
  /// The interior's first iteration, and the one after its last.
  Term first = 0;
  Term end;
  Condition isValid;
  /// What these instructions are in the interior.
  MapVector<Instruction *, Value *> decided;
};

/// Replaces the expressions that the interior decides.
class Decider : public SCEVRewriteVisitor<Decider> {
public:
  Decider(ScalarEvolution &evolution, const DenseMap<const SCEV *, const SCEV *> &known)
      : SCEVRewriteVisitor(evolution), known_(known) {}

  // NOLINTNEXTLINE(bugprone-derived-method-shadowing-base-method)
  const SCEV *visit(const SCEV *expression) {
    return known_.contains(expression) ? known_.at(expression) : SCEVRewriteVisitor::visit(expression);
  }

private:
  const DenseMap<const SCEV *, const SCEV *> &known_;
};

std::size_t countUnknowns(const SCEV *expression) {
  SmallPtrSet<const SCEV *, 8> found;
  SCEVExprContains(expression, [&](const SCEV *part) {
    if (isa<SCEVUnknown>(part))
      found.insert(part);
    return false;
  });
  return found.size();
}

class InteriorPlanner {
public:
  InteriorPlanner(const Model &function, InteriorPlan &plan)
      : function_(function), plan_(plan), loop_(*plan.model->loop),
        evolution_(function.get<ScalarEvolutionAnalysis>()),
        ranges_(loop_, evolution_, *loop_.getLoopPreheader()->getTerminator()) {}

  Obstacle run() {
    const Term repeats = ranges_.repeatsOf(loop_, plan_.isValid);
    if (!repeats.exists() ||
        !all_of(plan_.model->inductions, [&](const Carried &each) { return ranges_.isKnown(each.step); }))
      return cause::unknownCount;
    plan_.end = plan_.trips = repeats + 1;
    plan_.isValid &= atMostUnsigned(repeats, INT32_MAX - 1);
    for (BasicBlock *block : loop_.blocks())
      for (Instruction &each : *block)
        if (Value *outcome = decide(each)) {
          plan_.decided[&each] = outcome;
          known_[evolution_.getSCEV(&each)] = valueOf(outcome);
        }
    return refuseIf(plan_.decided.empty(), noEdge);
  }

private:
  /// A signed number that moves steadily with the loop, or not at all.
  struct Line {
    /// In the loop's first iteration, with what inner loops add.
    const SCEV *start = nullptr;
    std::int64_t slope = 0;
  };

  const SCEV *valueOf(Value *value) { return Decider(evolution_, known_).visit(evolution_.getSCEV(value)); }

  /// Adds to `pending_` that it does not wrap.
  std::optional<Line> lineOf(Value *value, const Instruction &user) {
    constexpr std::int64_t most = std::int64_t{1} << 48;
    Type *word = Type::getInt64Ty(value->getContext());
    if (!value->getType()->isIntegerTy(32) && value->getType() != word)
      return std::nullopt;
    const SCEV *number = evolution_.getNoopOrSignExtend(valueOf(value), word);
    const std::optional<LinearAddress> linear = linearise(number, user, loop_, evolution_);
    const auto *slope = linear ? dyn_cast<SCEVConstant>(linear->stride) : nullptr;
    const std::optional<Range> range = ranges_.rangeOf(number);
    if (!linear || !slope || !slope->getAPInt().isSignedIntN(16) || !range)
      return std::nullopt;
    pending_ &= range->holds && -most <= range->low && range->high <= most;
    Line line{linear->start, slope->getAPInt().getSExtValue()};
    for (const auto &[inner, step] : linear->inner)
      line.start = evolution_.getAddExpr(
          line.start, evolution_.getAddRecExpr(evolution_.getZero(word), step, inner, SCEV::FlagAnyWrap));
    return line;
  }

  [[nodiscard]] Line difference(const Line &one, const Line &other) const {
    return {evolution_.getMinusSCEV(one.start, other.start), one.slope - other.slope};
  }

  /// Narrows the interior to where each line is at least its number. False if that cannot be computed.
  bool require(ArrayRef<std::pair<Line, std::int64_t>> floors) {
    InteriorPlan narrowed{.first = plan_.first, .end = plan_.end, .isValid = plan_.isValid && pending_};
    for (const auto &[line, floor] : floors) {
      const std::optional<Range> range = ranges_.rangeOf(line.start);
      if (!range)
        return false;
      const Term spare = range->low - floor;
      const auto inSteps = [&](const Term &amount) {
        return Term(Term::of(Term::Op::Divide, {amount, Term(std::abs(line.slope))}));
      };
      narrowed.isValid &= range->holds &&
                          atMostUnsigned(spare + (std::int64_t{1} << 60), std::int64_t{1} << 61) &&
                          (line.slope > 0 ? Condition() : 0 <= spare);
      if (line.slope > 0)
        narrowed.first = larger(narrowed.first, inSteps(line.slope - 1 - smaller(spare, 0)));
      else if (line.slope < 0)
        narrowed.end = smaller(narrowed.end, inSteps(spare) + 1);
    }
    if (narrowed.isValid.isFalse())
      return false;
    std::tie(plan_.first, plan_.end, plan_.isValid) =
        std::tie(narrowed.first, narrowed.end, narrowed.isValid);
    return true;
  }

  /// An edge is where the distance to it is made of the fewest things. Else a small constant is the lower
  /// edge.
  bool liesAbove(const Line &moving, const Line &edge) {
    constexpr unsigned smallBits = 5;
    const SCEV *atFirst = difference(moving, edge).start;
    const SCEV *repeats = evolution_.getSymbolicMaxBackedgeTakenCount(&loop_);
    const SCEV *atLast =
        isa<SCEVCouldNotCompute>(repeats)
            ? atFirst
            : evolution_.getAddExpr(
                  atFirst,
                  evolution_.getMulExpr(evolution_.getConstant(atFirst->getType(), moving.slope, true),
                                        evolution_.getNoopOrZeroExtend(repeats, atFirst->getType())));
    if (countUnknowns(atFirst) != countUnknowns(atLast))
      return (countUnknowns(atFirst) < countUnknowns(atLast)) == (moving.slope > 0);
    return isa<SCEVConstant>(edge.start) &&
           cast<SCEVConstant>(edge.start)->getAPInt().isSignedIntN(smallBits);
  }

  /// Returns what the comparison is in the interior. With `tiesAreFree`, either outcome will do for equal
  /// operands.
  std::optional<bool> decideComparison(CmpInst::Predicate relation, Value *left, Value *right,
                                       const Instruction &user, bool tiesAreFree) {
    pending_ = true;
    const std::optional<Line> moving = lineOf(left, user);
    const std::optional<Line> edge = lineOf(right, user);
    if (!moving || !edge || (moving->slope == 0) == (edge->slope == 0))
      return std::nullopt;
    if (moving->slope == 0)
      return decideComparison(CmpInst::getSwappedPredicate(relation), right, left, user, tiesAreFree);
    if (!evolution_.isLoopInvariant(edge->start, &loop_))
      return std::nullopt;
    // One unsigned comparison with a size tests both edges.
    const bool isUnsigned = CmpInst::isUnsigned(relation);
    const bool above = (!isUnsigned || isa<SCEVConstant>(edge->start)) && liesAbove(*moving, *edge);
    const auto holdsAt = [&](int distance) {
      return ICmpInst::compare(APInt(8, 1 + distance), APInt(8, 1), relation);
    };
    const bool outcome = holdsAt(above ? 1 : -1);
    std::vector<std::pair<Line, std::int64_t>> floors{
        {above ? difference(*moving, *edge) : difference(*edge, *moving),
         tiesAreFree || holdsAt(0) == outcome ? 0 : 1}};
    if (isUnsigned)
      floors.insert(floors.end(), {{*moving, 0}, {*edge, 0}});
    return require(floors) ? std::optional(outcome) : std::nullopt;
  }

  [[nodiscard]] bool hasMovingCount(const Loop &inner) const {
    const SCEV *count = evolution_.getSymbolicMaxBackedgeTakenCount(&inner);
    return isa<SCEVCouldNotCompute>(count) || movesWith(count, loop_);
  }

  /// A loop's own tests are no edges.
  [[nodiscard]] bool steersLoop(const Instruction &test) const {
    const LoopInfo &loops = function_.get<LoopAnalysis>();
    return any_of(test.users(), [&](const User *user) {
      const auto *branch = dyn_cast<BranchInst>(user);
      return branch && (!loop_.contains(branch) ||
                        loops.getLoopFor(branch->getParent())->isLoopExiting(branch->getParent()) ||
                        any_of(successors(branch), [&](const BasicBlock *next) {
                          const BasicBlock *header = next->getSingleSuccessor();
                          return header && loops.isLoopHeader(header) &&
                                 hasMovingCount(*loops.getLoopFor(header));
                        }));
    });
  }

  /// Null if the instruction stays as it is.
  Value *decide(Instruction &instruction) {
    if (!instruction.getType()->isIntegerTy())
      return nullptr;
    const auto operand = [&](unsigned index) { return instruction.getOperand(index); };
    if (const auto *test = dyn_cast<ICmpInst>(&instruction); test && !steersLoop(*test))
      if (const std::optional<bool> holds =
              decideComparison(test->getPredicate(), operand(0), operand(1), *test, false))
        return ConstantInt::getBool(test->getContext(), *holds);
    if (const auto *pick = dyn_cast<MinMaxIntrinsic>(&instruction))
      if (const std::optional<bool> holds =
              decideComparison(pick->getPredicate(), operand(0), operand(1), *pick, true))
        return operand(*holds ? 0 : 1);
    if (isa<SelectInst>(instruction))
      if (const auto *holds = cast_or_null<ConstantInt>(plan_.decided.lookup(dyn_cast<ICmpInst>(operand(0)))))
        return operand(holds->isOne() ? 1 : 2);
    const auto *call = dyn_cast<IntrinsicInst>(&instruction);
    const bool wraps = is_contained({Instruction::SRem, Instruction::URem}, instruction.getOpcode());
    if (!wraps && !(call && call->getIntrinsicID() == Intrinsic::abs))
      return nullptr;
    pending_ = true;
    const std::optional<Line> moving = lineOf(operand(0), instruction);
    const std::optional<Line> period =
        wraps && !isa<Constant>(operand(1)) ? lineOf(operand(1), instruction) : std::nullopt;
    if (!moving || moving->slope == 0 || wraps != period.has_value())
      return nullptr;
    std::vector<std::pair<Line, std::int64_t>> floors{{*moving, 0}};
    if (period)
      floors.emplace_back(difference(*period, *moving), 1);
    // In `(i - 1 + n) % n` the remainder acts throughout, which would leave no interior.
    return countUnknowns(floors.back().first.start) >= countUnknowns(moving->start) && require(floors)
               ? operand(0)
               : nullptr;
  }

  const Model &function_;
  InteriorPlan &plan_;
  const Loop &loop_;
  ScalarEvolution &evolution_;
  RangeFinder ranges_;
  DenseMap<const SCEV *, const SCEV *> known_;
  /// What the lines of the instruction at hand rest on.
  Condition pending_;
};

void split(const InteriorPlan &plan, ScalarEvolution &evolution) {
  Loop &loop = *plan.model->loop;
  BasicBlock *before = loop.getLoopPreheader();
  TestWriter tests(evolution, *before->getTerminator());
  std::vector<Progression> inductions;
  for (const Carried &each : plan.model->inductions)
    inductions.push_back({each.phi, each.phi->getIncomingValueForBlock(before), tests.write(each.step)});
  Value *trips = tests.write(plan.trips);
  Value *first = tests.write(plan.first);
  Value *end = tests.write(choose(plan.isValid, plan.end, 0));
  IRBuilder<> ir(before->getContext());
  Variables variables(*before->getParent());
  Stepper stepper(ir, variables, loop, plan.model->declaresScopes);
  // LLVM sees through a start that is computed, as it may not through one that a loop leaves.
  const auto goTo = [&](Value *iteration) {
    for (const Progression &each : inductions)
      stepper.set(*each.phi, each.at(ir, iteration));
    return iteration;
  };
  runAhead(ir, loop, stepper, trips, [&](Value *most) {
    end = ir.CreateBinaryIntrinsic(Intrinsic::umin, end, most);
    Value *isEmpty = ir.CreateICmpUGE(first, end);
    first = ir.CreateSelect(isEmpty, ir.getInt64(0), first);
    end = ir.CreateSelect(isEmpty, ir.getInt64(0), end);
    repeat(ir, first, [&](Value *) { stepper.writeIteration(false); });
    BranchInst *latch = repeat(ir, ir.CreateSub(end, goTo(first)), [&](Value *) {
      ValueToValueMapTy copies;
      stepper.writeIteration(copies, true);
      for (const auto &[instruction, outcome] : plan.decided)
        copyIn(copies, instruction)->replaceAllUsesWith(copyIn(copies, outcome));
    });
    copyMetadata(false, *loop.getLoopLatch()->getTerminator(), *latch);
    return goTo(end);
  });
  variables.promote();
}

} // namespace

OrRefusal<Plan> planInterior(const Model &model, ArrayRef<Step> schedule) {
  auto modelled = model.inItsOrder(*schedule.front().loop);
  if (!modelled)
    return modelled.refusal();
  InteriorPlan plan{*modelled};
  if (Obstacle obstacle = InteriorPlanner(model, plan).run())
    return *obstacle;
  return Plan{.describe =
                  [plan](SourceNames &) {
                    return std::vector{nameOf(*plan.model->loop) +
                                       " runs its interior without the tests for its edges"};
                  },
              .emit =
                  [plan](FunctionAnalysisManager &analyses) {
                    split(plan, analyses.getResult<ScalarEvolutionAnalysis>(
                                    *plan.model->loop->getHeader()->getParent()));
                  },
              .role = Plan::Role::Rearranges};
}

} // namespace looptune
