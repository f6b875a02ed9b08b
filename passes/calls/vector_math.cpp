#include "passes/calls/vector_math.h"

#include "passes/calls/libm_tables.h"

#include <limits>
#include <numbers>
#include <span>

using namespace llvm;

namespace looptune {
namespace {

/// How far from the true value the library and the vectors together may be before they round, in ulp. Each is
/// the bound that glibc's source states, less 0.5, plus that of the code below.
struct Margins {
  double exp;
  double log;
  /// For each unit of |y log(x)|, beyond that of `exp`.
  double pow;
  double sin;
};
constexpr Margins ofDoubles{
    .exp = 0.011 + 0.003, .log = 0.020 + 0.002, .pow = 0.00005 + 0.001, .sin = 0.05 + 0.01};
constexpr Margins ofFloats{
    .exp = 0.002 + 0.0004, .log = 0.32 + 0.001, .pow = 0.0036 + 0.0002, .sin = 0.061 + 0.003};
/// That of `logf` is reached only near 1. Measured on every argument, it is never more than this number.
constexpr double widestMarginOfLogf = 0x1.5p-29;
/// What is lost as multiples of pi are taken from an angle of up to `widestAngle`.
constexpr double errorOfAngle = 0x1p-100;
constexpr double widestAngle = 0x1p16;
constexpr double widestExponent = 0x1p30;
/// Within these, `exp` gives a normal number.
constexpr double widestOfExp = 700;
constexpr double widestOfExpf = 87;

constexpr unsigned fractionBits = std::numeric_limits<double>::digits - 1;
/// A sum with this has an integer in its lowest bits.
constexpr double rounder = 0x1.8p52;

/// A number with more digits than a double has, as a sum. Without a low part, it is a plain double.
struct Long {
  Value *high = nullptr;
  Value *low = nullptr;
};

/// A vector of doubles, or a constant for each of its lanes.
struct Operand {
  Operand(Value *value) : value(value) {}
  Operand(double number) : number(number) {}

  Value *value = nullptr;
  double number = 0;
};

/// Floats are computed in plain doubles, and doubles in Longs.
class MathWriter {
public:
  MathWriter(IRBuilder<> &ir, Type *type)
      : ir_(ir), type_(type), doubles_(type->getWithNewType(ir.getDoubleTy())), isLong_(type == doubles_),
        margins_(isLong_ ? ofDoubles : ofFloats),
        isInDoubt_(Constant::getNullValue(type->getWithNewType(ir.getInt1Ty()))) {}

  MathResult write(MathFunction function, ArrayRef<Value *> arguments) {
    Value *x = ir_.CreateFreeze(arguments[0]);
    Value *value = nullptr;
    if (function == MathFunction::Sqrt)
      value = root(x);
    else if (function == MathFunction::Exp)
      value = exp({widened(within(x, widestPower()))}, vectorOf(margins_.exp));
    else if (function == MathFunction::Log)
      value = roundedLog(log(x));
    else if (function == MathFunction::Pow)
      value = pow(x, ir_.CreateFreeze(arguments[1]));
    else
      value = sine(widened(within(x, widestAngle)), function == MathFunction::Cos ? 0.5 : 0);
    return {value, isInDoubt_};
  }

private:
  [[nodiscard]] Value *vectorOf(Operand each) const {
    return each.value ? each.value : ConstantFP::get(doubles_, each.number);
  }
  Value *add(Operand one, Operand other) { return ir_.CreateFAdd(vectorOf(one), vectorOf(other)); }
  Value *subtract(Operand one, Operand other) { return ir_.CreateFSub(vectorOf(one), vectorOf(other)); }
  Value *negated(Value *value) { return ir_.CreateFNeg(value); }
  Value *fma(Operand one, Operand other, Operand addend) {
    return ir_.CreateFMA(vectorOf(one), vectorOf(other), vectorOf(addend));
  }
  /// No flag of the build lets LLVM fuse this with a sum.
  Value *times(Operand one, Operand other) { return fma(one, other, 0.0); }

  Value *bitsOf(Value *value) {
    return ir_.CreateBitCast(value, VectorType::getInteger(cast<VectorType>(value->getType())));
  }
  Value *bitsOf(double number, Type *type) { return bitsOf(ConstantFP::get(type, number)); }
  Value *widened(Value *value) { return isLong_ ? value : ir_.CreateFPExt(value, doubles_); }
  Value *narrowed(Value *value) { return isLong_ ? value : ir_.CreateFPTrunc(value, type_); }
  [[nodiscard]] double widestPower() const { return isLong_ ? widestOfExp : widestOfExpf; }

  void doubtUnlessEqual(Value *bits, Value *others) {
    isInDoubt_ = ir_.CreateOr(ir_.CreateICmpNE(bits, others), isInDoubt_);
  }

  // Arguments are cut to their range as integers. LLVM could move arithmetic ahead of a select.

  Value *within(Value *value, double most) {
    Value *magnitude = bitsOf(ir_.CreateUnaryIntrinsic(Intrinsic::fabs, value));
    Value *cut = ir_.CreateBinaryIntrinsic(Intrinsic::smin, magnitude, bitsOf(most, value->getType()));
    doubtUnlessEqual(cut, magnitude);
    return ir_.CreateCopySign(ir_.CreateBitCast(cut, value->getType()), value);
  }

  Value *between(Value *value, const APFloat &least, const APFloat &most) {
    Value *cut =
        ir_.CreateBinaryIntrinsic(Intrinsic::smax, bitsOf(value), bitsOf(ConstantFP::get(type_, least)));
    cut = ir_.CreateBinaryIntrinsic(Intrinsic::smin, cut, bitsOf(ConstantFP::get(type_, most)));
    doubtUnlessEqual(cut, bitsOf(value));
    return ir_.CreateBitCast(cut, type_);
  }

  Long product(Long one, Long other) {
    Value *high = times(one.high, other.high);
    if (!isLong_)
      return {high};
    Value *low = fma(one.high, other.high, negated(high));
    for (const auto &[large, small] : {std::pair(one.high, other.low), std::pair(other.high, one.low)})
      low = small ? fma(large, small, low) : low;
    return {high, low};
  }

  /// Horner's rule. Of a Long, the last `steps` keep their rounding errors, and each of those must stay
  /// within a factor of 2 of its coefficient.
  Long polynomial(std::span<const libm::Coefficient> series, Long x, std::size_t steps) {
    steps = isLong_ ? steps : 0;
    // The small terms make two chains, which halves the wait for them.
    Value *square = times(x.high, x.high);
    std::array<Value *, 2> chains{};
    for (std::size_t power = series.size() - 1; power > steps; --power) {
      Value *&chain = chains.at((power - steps - 1) % 2);
      chain = chain ? fma(chain, square, series[power].high) : vectorOf(series[power].high);
    }
    Long sum{fma(fma(chains[1], x.high, chains[0]), x.high, series[steps].high)};
    for (const libm::Coefficient &each : reverse(series.first(steps))) {
      Value *high = fma(sum.high, x.high, each.high);
      Value *low = fma(sum.high, x.high, subtract(each.high, high));
      low = x.low ? fma(sum.high, x.low, low) : low;
      low = each.low == 0 ? low : add(low, each.low);
      sum = {high, sum.low ? fma(sum.low, x.high, low) : low};
    }
    return sum;
  }

  /// The power of 2 at or below its magnitude.
  Value *binadeOf(Long number) {
    Value *bits = bitsOf(number.low ? add(number.high, number.low) : number.high);
    Value *power = ir_.CreateAnd(bits, bitsOf(std::numeric_limits<double>::infinity(), doubles_));
    return ir_.CreateBitCast(power, doubles_);
  }
  [[nodiscard]] double epsilon() const {
    return isLong_ ? std::numeric_limits<double>::epsilon() : std::numeric_limits<float>::epsilon();
  }

  /// A lane is in doubt unless all within the margin rounds to one number.
  Value *rounded(Long number, Value *margin) {
    const auto moved = [&](Value *by) {
      return narrowed(add(number.high, number.low ? add(number.low, by) : by));
    };
    Value *above = moved(margin);
    doubtUnlessEqual(bitsOf(above), bitsOf(moved(negated(margin))));
    return above;
  }

  Value *root(Value *x) {
    const fltSemantics &format = type_->getScalarType()->getFltSemantics();
    return ir_.CreateUnaryIntrinsic(Intrinsic::sqrt,
                                    between(x, APFloat::getZero(format), APFloat::getInf(format)));
  }

  /// e^x = 2^k e^r, with r = x - k ln(2).
  Value *exp(Long x, Value *margin) {
    Value *shifted = fma(x.high, std::numbers::log2e, rounder);
    Value *k = subtract(shifted, rounder);
    Value *r = fma(k, -libm::ln2Parts[0], x.high);
    Long power;
    if (isLong_) {
      power = polynomial(libm::expSeries, {r}, 4);
      power.low = fma(power.high, fma(k, -libm::ln2Parts[1], x.low ? Operand(x.low) : 0.0), power.low);
    } else {
      power = polynomial(libm::shortExpSeries, {fma(k, -libm::ln2Parts[1], r)}, 0);
    }
    Value *bits = bitsOf(rounded(power, times(binadeOf(power), times(margin, epsilon()))));
    const unsigned digits = type_->getScalarType()->getFPMantissaWidth();
    return ir_.CreateBitCast(
        ir_.CreateAdd(bits, ir_.CreateShl(ir_.CreateTrunc(bitsOf(shifted), bits->getType()), digits - 1)),
        type_);
  }

  /// log(x) = k ln(2) + log((1 + s) / (1 - s)), with m = x / 2^k near 1 and s = (m - 1) / (m + 1).
  Long log(Value *x) {
    constexpr double least = std::numbers::sqrt2 / 2;
    const fltSemantics &format = type_->getScalarType()->getFltSemantics();
    Value *bits =
        bitsOf(widened(between(x, APFloat::getSmallestNormalized(format), APFloat::getLargest(format))));
    bits = ir_.CreateAdd(bits, ir_.CreateSub(bitsOf(1, doubles_), bitsOf(least, doubles_)));
    Value *exponent = ir_.CreateOr(ir_.CreateLShr(bits, fractionBits), bitsOf(rounder, doubles_));
    Value *k = subtract(ir_.CreateBitCast(exponent, doubles_),
                        rounder + std::numeric_limits<double>::max_exponent - 1);
    Value *fraction = ir_.CreateAnd(bits, maskTrailingOnes<std::uint64_t>(fractionBits));
    Value *m = ir_.CreateBitCast(ir_.CreateAdd(fraction, bitsOf(least, doubles_)), doubles_);
    Value *below = subtract(m, 1.0);
    Value *above = add(m, 1.0);
    if (!isLong_) {
      Value *s = ir_.CreateFDiv(below, above);
      return {fma(polynomial(libm::shortLogSeries, {times(s, s)}, 0).high, s, times(k, std::numbers::ln2))};
    }
    Value *inverse = ir_.CreateFDiv(vectorOf(1.0), above);
    Long s{times(below, inverse)};
    Value *lost = subtract(m, subtract(above, 1.0));
    s.low = times(fma(negated(s.high), lost, fma(negated(s.high), above, below)), inverse);
    const Long near = product(s, polynomial(libm::logSeries, product(s, s), 2));
    Value *high = fma(k, libm::ln2Parts[0], near.high);
    return {high, add(add(fma(k, libm::ln2Parts[0], negated(high)), near.high),
                      fma(k, libm::ln2Parts[1], near.low))};
  }

  Value *roundedLog(Long logarithm) {
    Value *margin = times(binadeOf(logarithm), margins_.log * epsilon());
    if (!isLong_)
      margin = ir_.CreateBitCast(
          ir_.CreateBinaryIntrinsic(Intrinsic::smin, bitsOf(margin), bitsOf(widestMarginOfLogf, doubles_)),
          doubles_);
    return rounded(logarithm, margin);
  }

  Value *pow(Value *x, Value *y) {
    const Long logarithm = log(x);
    Long power = product(logarithm, {widened(within(y, widestExponent))});
    power.high = within(power.high, widestPower());
    return exp(power, fma(ir_.CreateUnaryIntrinsic(Intrinsic::fabs, power.high), margins_.pow, margins_.exp));
  }

  /// sin(x + turn pi) = (-1)^n sin(r), with r = x - (n - turn) pi.
  Value *sine(Value *x, double turn) {
    Value *shifted = add(fma(x, std::numbers::inv_pi, turn), rounder);
    Value *count = subtract(subtract(shifted, rounder), turn);
    Long r{fma(count, -libm::piParts[0], x)};
    if (isLong_) {
      Value *lost = subtract(x, fma(count, libm::piParts[0], r.high));
      Value *high = fma(count, -libm::piParts[1], r.high);
      lost = add(lost, fma(count, -libm::piParts[1], subtract(r.high, high)));
      r = {high, fma(count, -libm::piParts[2], lost)};
    } else {
      r = {fma(count, -(libm::piParts[1] + libm::piParts[2]), r.high)};
    }
    const Long near = product(r, isLong_ ? polynomial(libm::sinSeries, product(r, r), 3)
                                         : polynomial(libm::shortSinSeries, product(r, r), 0));
    Value *bits = bitsOf(rounded(near, fma(binadeOf(near), margins_.sin * epsilon(), errorOfAngle)));
    Value *sign =
        ir_.CreateShl(ir_.CreateTrunc(bitsOf(shifted), bits->getType()), type_->getScalarSizeInBits() - 1);
    return ir_.CreateBitCast(ir_.CreateXor(bits, sign), type_);
  }

  IRBuilder<> &ir_;
  Type *type_;
  Type *doubles_;
  bool isLong_;
  Margins margins_;
  Value *isInDoubt_;
};

} // namespace

MathResult writeVectorMath(IRBuilder<> &ir, MathFunction function, ArrayRef<Value *> arguments) {
  return MathWriter(ir, arguments[0]->getType()).write(function, arguments);
}

} // namespace looptune
