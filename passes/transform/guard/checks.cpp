// A bounds check or an assertion gives a nest another way out, and so fixes the order of its iterations. If
// the ranges of its operands show before the nest that it cannot fail, the copy does without it:
//
//   for (i = 0; i < n; i++) sum += v.at(2 * i);     tests  2 * (n - 1) < v.size()
//
// The ranges are those of the nest without its checks. They hold, since the first check to fail would have
// found the same values there.
#include "passes/model/ranges.h"
#include "passes/transform/emit/tests.h"
#include "passes/transform/guard/steps.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/PatternMatch.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

class CheckProver {
public:
  explicit CheckProver(const NestCopy &copy)
      : evolution_(copy.get<ScalarEvolutionAnalysis>()),
        ranges_(copy.nest(), evolution_, *copy.endOf(NestCopy::Ranges)) {}

  /// The condition has this value throughout the nest. `isFatal` says that the program otherwise aborts,
  /// panics or throws.
  Condition isAlways(Value *condition, bool wanted, bool isFatal, int depth = 4) {
    Value *left = nullptr;
    Value *right = nullptr;
    if (depth > 0 && (wanted ? match(condition, m_LogicalAnd(m_Value(left), m_Value(right)))
                             : match(condition, m_LogicalOr(m_Value(left), m_Value(right)))))
      return isAlways(left, wanted, isFatal, depth - 1) && isAlways(right, wanted, isFatal, depth - 1);
    const auto *test = dyn_cast<ICmpInst>(condition);
    if (!test)
      return false;
    const CmpInst::Predicate relation = wanted ? test->getPredicate() : test->getInversePredicate();
    const std::optional<Range> one = rangeOf(test->getOperand(0), test->isUnsigned(), isFatal);
    const std::optional<Range> other = rangeOf(test->getOperand(1), test->isUnsigned(), isFatal);
    if (!one || !other || relation == CmpInst::ICMP_EQ)
      return false;
    const auto isBelow = [&](const Range &low, const Range &high) {
      return CmpInst::isTrueWhenEqual(relation) ? low.high <= high.low : !(high.low <= low.high);
    };
    const Condition holds = test->isEquality() ? isBelow(*one, *other) || isBelow(*other, *one)
                            : ICmpInst::isLT(relation) || ICmpInst::isLE(relation) ? isBelow(*one, *other)
                                                                                   : isBelow(*other, *one);
    return one->holds && other->holds && holds;
  }

private:
  std::optional<Range> rangeOf(Value *value, bool isUnsigned, bool isFatal) {
    Type *word = Type::getInt64Ty(value->getContext());
    const SCEV *number = evolution_.getSCEV(value);
    if (evolution_.getTypeSizeInBits(number->getType()) < word->getIntegerBitWidth() &&
        number->getType()->isIntegerTy())
      number = isUnsigned ? evolution_.getZeroExtendExpr(number, word)
                          : evolution_.getSignExtendExpr(number, word);
    // An element's type bounds it too, but a check of that is there because it may fail. So is a test of a
    // count or a choice, unless failing it is fatal.
    const bool readsData = SCEVExprContains(number, [&](const SCEV *part) {
      const auto *unknown = dyn_cast<SCEVUnknown>(part);
      return unknown && !ranges_.isKnown(part) && !(isFatal && isa<PHINode, SelectInst>(unknown->getValue()));
    });
    std::optional<Range> range = readsData ? std::nullopt : ranges_.rangeOf(number);
    if (range && isUnsigned)
      range->holds &= 0 <= range->low;
    return range;
  }

  ScalarEvolution &evolution_;
  RangeFinder ranges_;
};

/// Whether the program cannot go on as usual from this block.
bool isFatal(const BasicBlock *block) {
  SmallPtrSet<const BasicBlock *, 4> seen;
  while (block->getUniqueSuccessor() && seen.insert(block).second)
    block = block->getUniqueSuccessor();
  const auto *invoke = dyn_cast<InvokeInst>(block->getTerminator());
  return isa<UnreachableInst>(block->getTerminator()) || (invoke && invoke->doesNotReturn());
}

/// The blocks of the copy's nest that have such a way out. The original shows where an exit leads.
SmallPtrSet<const Value *, 8> fatalChecksOf(const NestCopy &copy) {
  SmallPtrSet<const Value *, 8> checks;
  for (const Loop *nest : {&copy.original(), &copy.nest()}) {
    SmallVector<Loop::Edge> exits;
    nest->getExitEdges(exits);
    for (const auto &[from, to] : exits)
      if (isFatal(to))
        checks.insert(nest == &copy.original() ? copy.copyOf(from) : from);
  }
  return checks;
}

} // namespace

bool requireChecksPass(const NestCopy &copy) {
  const Loop &nest = copy.nest();
  const SmallPtrSet<const Value *, 8> fatal = fatalChecksOf(copy);
  MapVector<BranchInst *, Value *> checks;
  const auto staysIf = [&](const BranchInst &branch) { return copy.nest().contains(branch.getSuccessor(0)); };
  for (BasicBlock *block : nest.blocks())
    if (auto *branch = dyn_cast<BranchInst>(block->getTerminator());
        branch && nest.isLoopExiting(block) &&
        !copy.get<LoopAnalysis>().getLoopFor(block)->isLoopLatch(block)) {
      checks[branch] = branch->getCondition();
      branch->setCondition(ConstantInt::getBool(block->getContext(), staysIf(*branch)));
    }
  // A check that stays may leave another without a range.
  for (std::size_t before = 0; before != checks.size();) {
    before = checks.size();
    copy.forgetAnalyses();
    CheckProver prover(copy);
    Condition all;
    checks.remove_if([&](const auto &check) {
      const Condition passes =
          prover.isAlways(check.second, staysIf(*check.first), fatal.contains(check.first->getParent()));
      all &= passes;
      if (passes.isFalse())
        check.first->setCondition(check.second);
      return passes.isFalse();
    });
    if (before == checks.size())
      copy.require(NestCopy::Ranges,
                   TestWriter(copy.get<ScalarEvolutionAnalysis>(), *copy.endOf(NestCopy::Ranges)).write(all));
  }
  copy.forgetAnalyses();
  return !checks.empty();
}

} // namespace looptune
