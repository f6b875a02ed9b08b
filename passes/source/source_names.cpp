#include "passes/source/source_names.h"

#include "passes/ir/catalog.h"
#include "passes/ir/rust.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>
#include <llvm/Support/SaveAndRestore.h>

using namespace llvm;

namespace looptune {
namespace {

/// Ends a kept name, since LLVM adds suffixes of its own.
constexpr StringLiteral keptMark = "@named";

/// The store that puts the value into memory, there or after the loops around it. Null if there is none.
StoreInst *storeOf(Value &value, int loops = 3) {
  for (User *user : value.users()) {
    if (auto *store = dyn_cast<StoreInst>(user); store && store->getValueOperand() == &value)
      return store;
    if (StoreInst *later = loops > 0 && isa<PHINode>(user) ? storeOf(*user, loops - 1) : nullptr)
      return later;
  }
  return nullptr;
}

} // namespace

struct SourceNames::Sum {
  using Term = std::pair<std::string, std::int64_t>;

  void add(const std::string &name, std::int64_t factor) {
    // Two values without a name are not the same.
    const auto like =
        StringRef(name).contains('?') ? terms.end() : std::ranges::find(terms, name, &Term::first);
    if (like == terms.end())
      terms.emplace_back(name, factor);
    else if (AddOverflow(like->second, factor, like->second); like->second == 0)
      terms.erase(like);
  }

  void add(const Sum &other, std::int64_t factor) {
    const auto scaled = [&](std::int64_t number) {
      MulOverflow(number, factor, number);
      return number;
    };
    AddOverflow(constant, scaled(other.constant), constant);
    for (const auto &[name, coefficient] : other.terms)
      add(name, scaled(coefficient));
  }

  /// Writes the sum divided by `unit`.
  [[nodiscard]] std::string text(std::int64_t unit = 1) const {
    std::vector<Term> all = terms;
    sort(all, [](const Term &left, const Term &right) {
      return std::pair(left.second < 0, left.first) < std::pair(right.second < 0, right.first);
    });
    if (constant != 0 || all.empty())
      all.emplace_back("", constant);
    const bool even = all_of(all, [&](const Term &each) { return each.second % unit == 0; });

    std::string out;
    for (const auto &[name, coefficient] : all) {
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

  std::int64_t constant = 0;
  std::vector<Term> terms;
};

void keepSourceName(Value &value, const std::string &name) {
  value.setName(name + keptMark);
}

std::string sourceName(const GlobalVariable &variable) {
  SmallVector<DIGlobalVariableExpression *, 1> descriptions;
  variable.getDebugInfo(descriptions);
  if (!descriptions.empty())
    return descriptions.front()->getVariable()->getName().str();
  const StringRef symbol = variable.getName().split(standInMark).first;
  // flang puts a capital before a variable's own name, which is in lower case.
  return symbol.starts_with("_Q") ? symbol.substr(symbol.find_last_of("EC") + 1).str() : demangle(symbol);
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
  if (const auto [kept, suffix] = value.getName().split(keptMark); kept != value.getName())
    named = {kept.str()};
  else if (named.name.empty())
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

  // The user's own variable is the one inlined least deep. Names with two underscores are the library's,
  // and flang starts its own with a dot.
  const DbgVariableRecord *best = nullptr;
  const auto rank = [](const DbgVariableRecord *record) {
    unsigned depth = 0;
    for (const DILocation *at = record->getDebugLoc().getInlinedAt(); at; at = at->getInlinedAt())
      ++depth;
    return std::tuple(depth, !record->getVariable()->isParameter(), record->getVariable()->getLine());
  };
  for (const DbgVariableRecord *record : records) {
    const StringRef name = record->getVariable()->getName();
    if (isOfRustLibrary(*record->getVariable()->getScope()->getSubprogram()) &&
        record->getDebugLoc().getInlinedAt())
      continue;
    if (!name.empty() && !name.starts_with("__") && !name.starts_with(".") && !record->hasArgList() &&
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

SourceNames::Named SourceNames::elementAt(Value &address, const DataLayout &layout) {
  APInt offset(64, 0);
  Value *base = address.stripAndAccumulateConstantOffsets(layout, offset, true);
  Named owner = resolve(*base);
  const Shape *target = owner.shape ? owner.shape->element : nullptr;
  if (owner.name.empty() || !target || target->size == 0)
    return {owner.name.empty() ? "" : owner.name + "[]"};
  // Fortran passes a scalar by its address.
  const auto *parameter = dyn_cast<Argument>(base);
  const bool isScalar = parameter && target->isNumber() && isFortran(*parameter->getParent()->getParent());
  if (target->kind != Shape::Kind::Struct && !isa<GlobalVariable>(base) && !isScalar)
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

SourceNames::Named SourceNames::merged(PHINode &phi) {
  if (phi.getType()->isPointerTy() || phi.hasConstantValue()) {
    for (Value *incoming : phi.incoming_values())
      if (Named named = resolve(*incoming); !named.name.empty())
        return named;
    return {};
  }
  // A number is not named after what it starts from, unless it is that element, kept in a register.
  for (Value *incoming : phi.incoming_values()) {
    auto *load = dyn_cast<LoadInst>(incoming);
    if (load && any_of(load->getPointerOperand()->users(), IsaPred<StoreInst>))
      return resolve(*load);
    if (Named named = isa<Instruction>(incoming) && !load ? declared(*incoming) : Named();
        !named.name.empty())
      return named;
  }
  for (Value *incoming : phi.incoming_values())
    if (StoreInst *store = isa<Instruction>(incoming) ? storeOf(*incoming) : nullptr)
      if (Named named = elementAt(*store->getPointerOperand(), phi.getDataLayout()); !named.name.empty())
        return named;
  return {};
}

SourceNames::Named SourceNames::derived(Value &value) {
  if (auto *load = dyn_cast<LoadInst>(&value))
    return elementAt(*load->getPointerOperand(), load->getDataLayout());
  if (isa<CastInst, FreezeInst, GEPOperator>(value))
    return resolve(*cast<User>(value).getOperand(0));
  if (auto *phi = dyn_cast<PHINode>(&value))
    return merged(*phi);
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
  } else if (isa<SCEVMinMaxExpr, SCEVSequentialMinMaxExpr>(expression)) {
    addExtreme(expression, factor, sum);
  } else if (const std::string text = term(expression); text != "0") {
    sum.add(text, factor);
  }
}

/// What all the operands have in common is taken out, so that it may cancel.
void SourceNames::addExtreme(const SCEV &expression, std::int64_t factor, Sum &sum) {
  std::vector<Sum> operands;
  for (const SCEV *operand : expression.operands())
    addTerms(*operand, 1, operands.emplace_back());
  for (const Sum::Term &common : std::vector(operands[0].terms))
    if (all_of(operands, [&](const Sum &each) { return is_contained(each.terms, common); })) {
      sum.add({.terms = {common}}, factor);
      for (Sum &each : operands)
        erase(each.terms, common);
    }
  const bool isMaximum = isa<SCEVSMaxExpr, SCEVUMaxExpr>(expression);
  // To subtract a minimum is to add a maximum, whose floor is then the other operand.
  if ((isMaximum || factor < 0) && floor_ != Floor::Maximum && operands.size() == 2 &&
      operands[0].terms.empty() != operands[1].terms.empty())
    sum.add(operands[operands[0].terms.empty() == ((floor_ == Floor::Constant) == isMaximum) ? 0 : 1],
            factor);
  else
    sum.add((isMaximum ? "max(" : "min(") +
                join(map_range(operands, [](const Sum &each) { return each.text(); }), ", ") + ")",
            factor);
}

std::string SourceNames::term(const SCEV &expression) {
  if (const auto *unknown = dyn_cast<SCEVUnknown>(&expression))
    return of(*unknown->getValue(), "?");
  if (isa<SCEVAddRecExpr>(expression))
    return "(an outer index)";
  std::vector<std::string> operands;
  for (const SCEV *operand : expression.operands())
    operands.push_back(of(*operand));
  if (std::uint64_t dividend = 0, divisor = 0; isa<SCEVUDivExpr>(expression) &&
                                               to_integer(operands[0], dividend) &&
                                               to_integer(operands[1], divisor) && dividend < divisor)
    return "0";
  for (std::string &operand : operands)
    if (StringRef(operand).contains(' '))
      operand.insert(0, "(").append(")");
  return join(operands, isa<SCEVMulExpr>(expression) ? " * " : " / ");
}

std::string SourceNames::of(const SCEV &expression, std::int64_t plus, std::int64_t unit) {
  Sum sum{.constant = plus};
  addTerms(expression, 1, sum);
  return sum.text(unit);
}

std::string SourceNames::countOf(const SCEV &taken) {
  // LLVM adds a maximum which only says that a loop runs once at the least.
  const SaveAndRestore restore(floor_, Floor::Constant);
  floor_ = of(taken) == "0" ? Floor::Other : Floor::Maximum;
  return of(taken, 1);
}

} // namespace looptune
