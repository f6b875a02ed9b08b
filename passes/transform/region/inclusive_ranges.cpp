#include "passes/transform/region/inclusive_ranges.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace looptune {
namespace {

/// A number is below this, or at most this.
struct Limit {
  CmpInst::Predicate relation = CmpInst::BAD_ICMP_PREDICATE;
  Value *bound = nullptr;

  bool operator==(const Limit &) const = default;
};

/// What the condition says of the number if it has this value. A constant is spelled as `strict` asks.
Limit limitOf(Value *condition, bool holds, const Value &number, bool strict) {
  Limit limit;
  if (Value *inner = nullptr; match(condition, m_Not(m_Value(inner))))
    return limitOf(inner, !holds, number, strict);
  CmpPredicate relation;
  if (!match(condition, m_c_ICmp(relation, m_Specific(&number), m_Value(limit.bound))))
    return {};
  limit.relation = holds ? CmpInst::Predicate(relation) : CmpInst::getInversePredicate(relation);
  if (!ICmpInst::isLT(limit.relation) && !ICmpInst::isLE(limit.relation))
    return {};
  if (auto *constant = dyn_cast<Constant>(limit.bound); constant && ICmpInst::isLT(limit.relation) != strict)
    if (const auto flipped = getFlippedStrictnessPredicateAndConstant(limit.relation, constant))
      limit = {flipped->first, flipped->second};
  return ICmpInst::isLT(limit.relation) == strict ? limit : Limit();
}

bool count(PHINode &counter, const Loop &loop, BranchInst &latch) {
  Value *next = counter.getIncomingValueForBlock(latch.getParent());
  Value *steps = nullptr;
  if (!match(next, m_c_Add(m_Specific(&counter), m_ZExt(m_Value(steps)))) ||
      !steps->getType()->isIntegerTy(1))
    return false;
  const Limit below = limitOf(steps, true, counter, true);
  const bool staysIf = loop.contains(latch.getSuccessor(0));
  Value *one = nullptr;
  Value *other = nullptr;
  if (!below.bound || !loop.isLoopInvariant(below.bound) ||
      !(staysIf ? match(latch.getCondition(), m_LogicalAnd(m_Value(one), m_Value(other)))
                : match(latch.getCondition(), m_LogicalOr(m_Value(one), m_Value(other)))))
    return false;
  const auto areTheTests = [&](Value *ofCounter, Value *ofNext) {
    return limitOf(ofCounter, staysIf, counter, true) == below &&
           limitOf(ofNext, staysIf, *next, false) ==
               Limit{CmpInst::getNonStrictPredicate(below.relation), below.bound};
  };
  if (!areTheTests(one, other) && !areTheTests(other, one))
    return false;
  IRBuilder<> ir(&latch);
  const bool isSigned = CmpInst::isSigned(below.relation);
  counter.setIncomingValueForBlock(
      latch.getParent(),
      ir.CreateAdd(&counter, ConstantInt::get(counter.getType(), 1), "", !isSigned, isSigned));
  Value *before = latch.getCondition();
  latch.setCondition(ir.CreateICmp(staysIf ? below.relation : CmpInst::getInversePredicate(below.relation),
                                   &counter, below.bound));
  RecursivelyDeleteTriviallyDeadInstructions(before);
  return true;
}

} // namespace

bool countInclusiveRanges(const Loop &nest) {
  bool found = false;
  for (const Loop *loop : nest.getLoopsInPreorder())
    if (auto *latch =
            loop->getLoopLatch() ? dyn_cast<BranchInst>(loop->getLoopLatch()->getTerminator()) : nullptr;
        latch && latch->isConditional() && loop->isLoopExiting(latch->getParent()))
      found |= any_of(loop->getHeader()->phis(), [&](PHINode &phi) { return count(phi, *loop, *latch); });
  return found;
}

} // namespace looptune
