// Numbers and truths that are known before a nest runs, as small expressions over SCEVs. Making one changes
// no IR, so a plan can hold it. It folds as it is made, and emit/tests.h writes its code.
//
//   const Term bytes = Term::ofUnsigned(count) * 4;
//   const Condition fits = bytes <= Term::ofSigned(stride);     // a constant if both sides are
#pragma once

#include "passes/ir/llvm_fwd.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace llvm {
class SCEVPredicate;
}

namespace looptune {

class SourceNames;

/// What a test shows, in words.
using Meaning = std::function<std::string(SourceNames &)>;

/// An operation on 64-bit integers that wrap, or on truths. None is ever poison, and none traps.
class Expression {
public:
  enum class Op : std::uint8_t {
    Number,
    Signed,
    Unsigned,
    Add,
    Subtract,
    Multiply,
    Min,
    Max,
    Divide,
    DivideUnsigned,
    Shift,
    Remainder,
    Choose,
    Truth,
    Flag,
    Assumption,
    Equal,
    AtMost,
    AtMostUnsigned,
    SumOverflows,
    ProductOverflows,
    And,
    Or,
    Not,
    /// Its operand, with a meaning.
    Named,
    /// Of the table of pointers that starts at the SCEV, with a step and a count: it has some, and none lies
    /// strictly between a low and a high bound.
    NoRowBetween,
    /// Of the integers that the flag, a load, reads from the SCEV on, with a step and a count above 0.
    Least,
    Greatest
  };
  struct Node;

  Expression() = default;
  /// False for one that stands for "not known".
  [[nodiscard]] bool exists() const { return node_ != nullptr; }
  [[nodiscard]] const Node &node() const { return *node_; }
  [[nodiscard]] std::optional<std::int64_t> constant() const;
  /// Whether any SCEV or flag that it reads is such a one.
  [[nodiscard]] bool reads(llvm::function_ref<bool(const llvm::SCEV *)> isWantedScev,
                           llvm::function_ref<bool(const llvm::Value *)> isWantedFlag) const;

  static Expression of(Node node);
  /// Folds what it can.
  static Expression of(Op op, llvm::ArrayRef<Expression> operands);

private:
  std::shared_ptr<const Node> node_;
};

struct Expression::Node {
  Op op = Op::Number;
  llvm::SmallVector<Expression, 2> operands;
  std::int64_t number = 0;
  const llvm::SCEV *scev = nullptr;
  llvm::Value *flag = nullptr;
  const llvm::SCEVPredicate *assumption = nullptr;
  Meaning meaning;
};

class Term : public Expression {
public:
  Term() = default;
  Term(std::int64_t number) : Expression(of({.number = number})) {}
  explicit Term(Expression expression) : Expression(std::move(expression)) {}
  /// An integer of up to 64 bits, or a pointer, that can be computed where the term is going to be.
  static Term ofSigned(const llvm::SCEV *value);
  static Term ofUnsigned(const llvm::SCEV *value);
};

class Condition : public Expression {
public:
  Condition(bool truth = true) : Expression(of({.op = Op::Truth, .number = truth ? 1 : 0})) {}
  explicit Condition(Expression expression) : Expression(std::move(expression)) {}
  static Condition ofFlag(llvm::Value &flag) { return Condition(of({.op = Op::Flag, .flag = &flag})); }
  static Condition ofAssumption(const llvm::SCEVPredicate &assumption) {
    return Condition(of({.op = Op::Assumption, .assumption = &assumption}));
  }

  [[nodiscard]] bool isFalse() const { return constant() == 0; }
  [[nodiscard]] bool isTrue() const { return constant() == 1; }
  Condition &operator&=(const Condition &other) { return *this = Condition(of(Op::And, {*this, other})); }

  [[nodiscard]] Condition meaning(Meaning words) const;
  /// The meanings of all that must hold, each once. Tests that have none keep numbers from overflowing.
  [[nodiscard]] std::vector<std::string> describe(SourceNames &names) const;
};

inline bool allExist(std::initializer_list<Term> terms) {
  return std::ranges::all_of(terms, &Term::exists);
}

inline Term operator+(const Term &one, const Term &other) {
  return Term(Term::of(Term::Op::Add, {one, other}));
}
inline Term operator-(const Term &one, const Term &other) {
  return Term(Term::of(Term::Op::Subtract, {one, other}));
}
inline Term operator*(const Term &one, const Term &other) {
  return Term(Term::of(Term::Op::Multiply, {one, other}));
}
/// The divisor must be positive.
inline Term operator%(const Term &one, const Term &other) {
  return Term(Term::of(Term::Op::Remainder, {one, other}));
}
inline Term smaller(const Term &one, const Term &other) {
  return Term(Term::of(Term::Op::Min, {one, other}));
}
inline Term larger(const Term &one, const Term &other) {
  return Term(Term::of(Term::Op::Max, {one, other}));
}
inline Term magnitude(const Term &term) {
  return larger(term, 0 - term);
}
inline Term choose(const Condition &condition, const Term &then, const Term &otherwise) {
  return Term(Term::of(Term::Op::Choose, {condition, then, otherwise}));
}

inline Condition equal(const Term &one, const Term &other) {
  return Condition(Term::of(Term::Op::Equal, {one, other}));
}
inline Condition operator<=(const Term &one, const Term &other) {
  return Condition(Term::of(Term::Op::AtMost, {one, other}));
}
inline Condition atMostUnsigned(const Term &one, const Term &other) {
  return Condition(Term::of(Term::Op::AtMostUnsigned, {one, other}));
}
inline Condition operator&&(const Condition &one, const Condition &other) {
  return Condition(Term::of(Term::Op::And, {one, other}));
}
inline Condition operator||(const Condition &one, const Condition &other) {
  return Condition(Term::of(Term::Op::Or, {one, other}));
}
inline Condition operator!(const Condition &condition) {
  return Condition(Term::of(Term::Op::Not, {condition}));
}

} // namespace looptune
