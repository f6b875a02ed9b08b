#include "passes/source/source_names.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

namespace looptune {

struct SourceNames::Sum {
  std::int64_t constant = 0;
  std::vector<std::pair<std::string, std::int64_t>> terms;
};

std::string sourceName(const GlobalVariable &variable) {
  SmallVector<DIGlobalVariableExpression *, 1> descriptions;
  variable.getDebugInfo(descriptions);
  return descriptions.empty() ? demangle(variable.getName().split(standInMark).first)
                              : descriptions.front()->getVariable()->getName().str();
}

std::string SourceNames::of(Value &value, const char *otherwise) {
  std::string name = find(value);
  return name.empty() ? otherwise : name;
}

SourceNames::Named SourceNames::resolve(Value &value) {
  // The value is cached as nameless first, which ends the recursion through cyclic phis.
  if (const auto [found, isNew] = known_.try_emplace(&value); !isNew)
    return found->second;
  Named named = declared(value);
  if (named.name.empty())
    named = derived(value);
  return known_[&value] = named;
}

SourceNames::Named SourceNames::declared(Value &value) {
  if (auto *variable = dyn_cast<GlobalVariable>(&value))
    return {sourceName(*variable),
            &shapes_.make({.kind = Shape::Kind::Pointer, .element = &shapes_.of(*variable)})};
  SmallVector<DbgVariableRecord *> records;
  if (!isa<Constant>(value))
    findDbgUsers(&value, records);

  // The user's own variable is the one inlined least deep. Names with two underscores are the library's.
  const DbgVariableRecord *best = nullptr;
  const auto rank = [](const DbgVariableRecord *record) {
    unsigned depth = 0;
    for (const DILocation *at = record->getDebugLoc().getInlinedAt(); at; at = at->getInlinedAt())
      ++depth;
    return std::tuple(depth, !record->getVariable()->isParameter(), record->getVariable()->getLine());
  };
  for (const DbgVariableRecord *record : records) {
    const StringRef name = record->getVariable()->getName();
    if (!name.empty() && !name.starts_with("__") && !record->hasArgList() &&
        !record->getExpression()->isComplex() && (!best || rank(record) < rank(best)))
      best = record;
  }
  if (!best)
    return {};
  Named named{best->getVariable()->getName().str(), &shapes_.of(best->getVariable()->getType())};
  if (const auto fragment = best->getFragment())
    named.shape = named.shape->leafAt(fragment->OffsetInBits / 8, named.name);
  else if (best->isAddressOfVariable())
    named.shape = &shapes_.make({.kind = Shape::Kind::Pointer, .element = named.shape});
  return named;
}

SourceNames::Named SourceNames::derived(Value &value) {
  if (auto *load = dyn_cast<LoadInst>(&value)) {
    APInt offset(64, 0);
    Value *base =
        load->getPointerOperand()->stripAndAccumulateConstantOffsets(load->getDataLayout(), offset, true);
    Named owner = resolve(*base);
    const Shape *target = owner.shape ? owner.shape->element : nullptr;
    if (owner.name.empty() || !target || target->size == 0)
      return {owner.name.empty() ? "" : owner.name + "[]"};
    if (target->kind != Shape::Kind::Struct && !isa<GlobalVariable>(base))
      owner.name += "[]";
    owner.shape = target->leafAt(offset.getZExtValue() % target->size, owner.name);
    // A container's two pointers both have its name, so a suffix tells the end from the start.
    if (target->kind == Shape::Kind::Struct && owner.name == resolve(*base).name && !offset.isZero()) {
      const auto field = std::ranges::find(target->fields, offset.getZExtValue(), &Field::offset);
      const Field::Role role = field == target->fields.end() ? Field::Role::End : field->role;
      owner.name += role == Field::Role::Stride ? ".stride" : role == Field::Role::Fixed ? ".lower" : ".end";
    }
    return owner;
  }
  if (isa<CastInst, FreezeInst, GEPOperator>(value))
    return resolve(*cast<User>(value).getOperand(0));
  if (auto *phi = dyn_cast<PHINode>(&value))
    for (Value *incoming : phi->incoming_values())
      if (Named named = resolve(*incoming); !named.name.empty())
        return named;
  if (auto *argument = dyn_cast<Argument>(&value))
    return {value.hasName() ? value.getName().str() : "arg" + std::to_string(argument->getArgNo())};
  return {};
}

void SourceNames::addTerms(const SCEV &expression, std::int64_t factor, Sum &sum) {
  const auto scaled = [&](const SCEV *constant) {
    const APInt value = cast<SCEVConstant>(constant)->getAPInt().sextOrTrunc(64);
    return (value * static_cast<std::uint64_t>(factor)).getSExtValue();
  };
  const auto *product = dyn_cast<SCEVMulExpr>(&expression);
  if (isa<SCEVConstant>(expression)) {
    AddOverflow(sum.constant, scaled(&expression), sum.constant);
  } else if (isa<SCEVAddExpr, SCEVCastExpr>(expression)) {
    for (const SCEV *operand : expression.operands())
      addTerms(*operand, factor, sum);
  } else if (product && product->getNumOperands() == 2 && isa<SCEVConstant>(product->getOperand(0))) {
    addTerms(*product->getOperand(1), scaled(product->getOperand(0)), sum);
  } else {
    sum.terms.emplace_back(term(expression), factor);
  }
}

std::string SourceNames::term(const SCEV &expression) {
  if (const auto *unknown = dyn_cast<SCEVUnknown>(&expression))
    return of(*unknown->getValue(), "?");
  if (isa<SCEVAddRecExpr>(expression))
    return "(an outer index)";
  std::vector<std::string> operands;
  for (const SCEV *operand : expression.operands())
    operands.push_back(of(*operand));
  if (isa<SCEVMulExpr, SCEVUDivExpr>(expression)) {
    for (std::string &operand : operands)
      if (StringRef(operand).contains(' '))
        operand.insert(0, "(").append(")");
    return join(operands, isa<SCEVMulExpr>(expression) ? " * " : " / ");
  }
  return (isa<SCEVSMaxExpr, SCEVUMaxExpr>(expression) ? "max(" : "min(") + join(operands, ", ") + ")";
}

std::string SourceNames::of(const SCEV &expression, std::int64_t plus, std::int64_t unit) {
  Sum sum{.constant = plus};
  addTerms(expression, 1, sum);
  sort(sum.terms, [](const auto &left, const auto &right) {
    return std::pair(left.second < 0, left.first) < std::pair(right.second < 0, right.first);
  });
  if (sum.constant != 0 || sum.terms.empty())
    sum.terms.emplace_back("", sum.constant);
  const bool even = all_of(sum.terms, [&](const auto &each) { return each.second % unit == 0; });

  std::string out;
  for (const auto &[name, coefficient] : sum.terms) {
    const std::uint64_t magnitude = AbsoluteValue(even ? coefficient / unit : coefficient);
    if (!out.empty())
      out += coefficient < 0 ? " - " : " + ";
    else if (coefficient < 0)
      out += '-';
    if (name.empty() || magnitude != 1)
      out += std::to_string(magnitude) + (name.empty() ? "" : " * ");
    out += name;
  }
  return even ? out : "(" + out + ") / " + std::to_string(unit);
}

} // namespace looptune
