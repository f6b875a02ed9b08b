#include "passes/model/condition.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>

#include <set>

using namespace llvm;

namespace looptune {
namespace {

using Op = Expression::Op;
using Node = Expression::Node;

bool areSame(const Expression &one, const Expression &other) {
  const Node &ours = one.node();
  const Node &theirs = other.node();
  return &ours == &theirs || (ours.op == theirs.op && ours.operands.empty() &&
                              ((ours.scev && ours.scev == theirs.scev) ||
                               (one.constant() && one.constant() == other.constant())));
}

/// Does not exist for an operation that has other than two operands.
Expression evaluated(Op op, const APInt &left, const APInt &right) {
  const auto number = [](const APInt &value) { return Term(value.getSExtValue()); };
  bool overflows = false;
  switch (op) {
  case Op::Add:
    return number(left + right);
  case Op::Subtract:
    return number(left - right);
  case Op::Multiply:
    return number(left * right);
  case Op::Min:
    return number(APIntOps::smin(left, right));
  case Op::Max:
    return number(APIntOps::smax(left, right));
  case Op::Divide:
    return number(left.sdiv(right));
  case Op::DivideUnsigned:
    return number(left.udiv(right));
  case Op::Shift:
    return number(left.ashr(right));
  case Op::Remainder:
    return number(left.srem(right));
  case Op::Equal:
    return Condition(left == right);
  case Op::AtMost:
    return Condition(left.sle(right));
  case Op::AtMostUnsigned:
    return Condition(left.ule(right));
  case Op::SumOverflows:
    std::ignore = left.sadd_ov(right, overflows);
    return Condition(overflows);
  case Op::ProductOverflows:
    std::ignore = left.smul_ov(right, overflows);
    return Condition(overflows);
  default:
    return {};
  }
}

/// What the operation comes to if one operand settles it. Else it does not exist.
Expression settledBy(Op op, const Expression &known, const Expression &other) {
  if ((known.constant() == 0 && is_contained({Op::Add, Op::Or}, op)) ||
      (known.constant() == 1 && is_contained({Op::Multiply, Op::And}, op)))
    return other;
  if ((known.constant() == 0 && is_contained({Op::Multiply, Op::And}, op)) ||
      (known.constant() == 1 && op == Op::Or))
    return known;
  if ((known.constant() == 0 && is_contained({Op::SumOverflows, Op::ProductOverflows}, op)) ||
      (known.constant() == 1 && op == Op::ProductOverflows))
    return Condition(false);
  return {};
}

Expression folded(Op op, const Expression &left, const Expression &right) {
  if (const auto first = left.constant(), second = right.constant(); first && second)
    if (Expression value = evaluated(op, APInt(64, *first, true), APInt(64, *second, true)); value.exists())
      return value;
  if (areSame(left, right) && is_contained({Op::Min, Op::Max, Op::And, Op::Or}, op))
    return left;
  if (areSame(left, right) && is_contained({Op::Equal, Op::AtMost, Op::AtMostUnsigned}, op))
    return Condition(true);
  if (areSame(left, right) && is_contained({Op::Subtract, Op::Remainder}, op))
    return Term(0);
  if ((right.constant() == 0 && op == Op::Subtract) || (left.constant() == 0 && op == Op::Remainder))
    return left;
  const Expression settled = settledBy(op, left, right);
  return settled.exists() ? settled : settledBy(op, right, left);
}

/// The node and those below it, each once, but none below one for which `goesOn` is false.
SetVector<const Node *> nodesOf(const Expression &top, function_ref<bool(const Node &)> goesOn) {
  SetVector<const Node *> nodes;
  nodes.insert(&top.node());
  for (std::size_t next = 0; next < nodes.size(); ++next)
    if (const Node &node = *nodes[next]; goesOn(node))
      for (const Expression &operand : node.operands)
        nodes.insert(&operand.node());
  return nodes;
}

} // namespace

Expression Expression::of(Node node) {
  Expression made;
  made.node_ = std::make_shared<const Node>(std::move(node));
  return made;
}

Expression Expression::of(Op op, ArrayRef<Expression> operands) {
  const std::optional<std::int64_t> first = operands[0].constant();
  if (op == Op::Not && first)
    return Condition(*first == 0);
  if (op == Op::Choose && first)
    return operands[*first != 0 ? 1 : 2];
  const Expression simpler = operands.size() == 2 ? folded(op, operands[0], operands[1]) : Expression();
  return simpler.exists() ? simpler : of({op, SmallVector<Expression, 2>(operands)});
}

std::optional<std::int64_t> Expression::constant() const {
  return node_ && (node_->op == Op::Number || node_->op == Op::Truth) ? std::optional(node_->number)
                                                                      : std::nullopt;
}

bool Expression::reads(function_ref<bool(const SCEV *)> isWantedScev,
                       function_ref<bool(const Value *)> isWantedFlag) const {
  return any_of(nodesOf(*this, [](const Node &) { return true; }), [&](const Node *each) {
    if (const auto *comparison = dyn_cast_or_null<SCEVComparePredicate>(each->assumption))
      return isWantedScev(comparison->getLHS()) || isWantedScev(comparison->getRHS());
    if (const auto *wrap = dyn_cast_or_null<SCEVWrapPredicate>(each->assumption))
      return isWantedScev(wrap->getExpr());
    return (each->scev && isWantedScev(each->scev)) || (each->op == Op::Flag && isWantedFlag(each->flag));
  });
}

Term Term::ofSigned(const SCEV *value) {
  const auto *known = dyn_cast<SCEVConstant>(value);
  return known ? Term(known->getAPInt().getSExtValue()) : Term(of({.op = Op::Signed, .scev = value}));
}

Term Term::ofUnsigned(const SCEV *value) {
  const auto *known = dyn_cast<SCEVConstant>(value);
  return known ? Term(static_cast<std::int64_t>(known->getAPInt().getZExtValue()))
               : Term(of({.op = Op::Unsigned, .scev = value}));
}

Condition Condition::meaning(Meaning words) const {
  return constant() ? *this
                    : Condition(of({.op = Op::Named, .operands = {*this}, .meaning = std::move(words)}));
}

std::vector<std::string> Condition::describe(SourceNames &names) const {
  const auto isAnd = [](const Node &node) { return node.op == Op::And; };
  std::set<std::string> meanings;
  bool hasOthers = false;
  for (const Node *node : nodesOf(*this, isAnd))
    if (node->meaning)
      meanings.insert(node->meaning(names));
    else
      hasOthers |= !isAnd(*node) && node->op != Op::Truth;
  std::vector<std::string> all(meanings.begin(), meanings.end());
  if (hasOthers)
    all.emplace_back("no count or index overflows");
  return all;
}

} // namespace looptune
