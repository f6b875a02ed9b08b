#include "daemon/worker/verify/mutations.h"

#include "daemon/worker/inputs/input_report.h"
#include "daemon/worker/inputs/numbers.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <cfloat>
#include <cmath>

namespace looptune {
namespace {

using Kind = Shape::Kind;
using Values = std::vector<long double>;

bool contains(const Shape &shape, const std::function<bool(const Shape &, const Field &)> &matches,
              const Field &field = {}) {
  if (shape.kind == Kind::Array)
    return contains(*shape.element, matches);
  return matches(shape, field) || std::ranges::any_of(shape.fields, [&](const Field &each) {
           return contains(*each.shape, matches, each);
         });
}

/// Many different values, each made from a number between 0 and 1.
Values spread(const std::function<long double(long double)> &make) {
  constexpr std::uint64_t count = 251;
  Values values;
  for (std::uint64_t index = 1; index <= count; ++index)
    values.push_back(make(static_cast<long double>(scramble(index)) * 0x1p-64L));
  return values;
}

/// The constants themselves if `side` is 0, and values just above or below them if it is 1 or -1.
Values beside(const Constants &constants, bool reals, int side) {
  Values values;
  for (const long double constant : constants)
    values.push_back(reals ? constant + (side * std::max(std::abs(constant), 1.0L) / 128)
                           : std::round(constant) + side);
  return values;
}

/// The constants, their negations, and values beside them and well beyond them.
Values around(const Constants &constants, bool reals) {
  Values values;
  for (const int side : {0, 1, -1})
    std::ranges::copy(beside(constants, reals, side), std::back_inserter(values));
  for (const long double constant : constants) {
    values.insert(values.end(), {-constant, 2 * constant});
    if (reals)
      values.insert(values.end(), {constant / 2, constant * (1 + FLT_EPSILON), constant * (1 - FLT_EPSILON)});
  }
  return values;
}

std::string spell(const Constants &constants) {
  constexpr std::size_t mostNamed = 6;
  return constants.size() > mostNamed
             ? absl::StrCat(constants.size(), " constants of its conditions")
             : absl::StrJoin(constants, ", ", [](std::string *out, long double each) {
                 absl::StrAppendFormat(out, "%.10Lg", each);
               });
}

} // namespace

Mutations::Mutations(Case origin, const Input &traced) : origin_(std::move(origin)) {
  for (const Recipe::Plan *plan : scalarsRead(traced))
    scalars_.push_back({plan->path, plan->field.endsRange() ? lengthShape() : *plan->shape, plan->scalar});
  for (const Buffer &buffer : traced.buffers()) {
    const Shape &shape = *buffer.plan->shape;
    if (buffer.testedForNull && buffer.role == Buffer::Role::Target)
      testedForNull_.emplace(buffer.name(), &shape);
    hasStrides_ |=
        contains(shape, [](const Shape &, const Field &field) { return field.role == Field::Role::Stride; });
    if (buffer.loaded.empty() || !buffer.madeUp || buffer.role == Buffer::Role::Frame)
      continue;
    if (contains(shape, [](const Shape &part, const Field &) { return part.kind == Kind::Float; }))
      realArrays_.insert(buffer.name());
    if (contains(shape, [](const Shape &part, const Field &) {
          return part.isNumber() && part.kind != Kind::Float;
        }))
      integerArrays_.insert(buffer.name());
  }
}

Case Mutations::changed(const std::string &change) const {
  Case each = origin_;
  each.label = absl::StrCat(origin_.label, origin_.label.empty() ? "with " : " and ", change);
  return each;
}

void Mutations::addValue(const Scalar &scalar, long double value, Cases &cases) const {
  const std::optional<long double> held = asValueOf(scalar.shape, value);
  if (!held || *held == scalar.value)
    return;
  cases.push_back(changed(absl::StrFormat("%s=%.10Lg", scalar.path, *held)));
  cases.back().recipe = origin_.recipe->with(scalar.path, *held);
}

void Mutations::addPalette(const std::string &name, Palette palette, Cases &cases) const {
  if ((palette.reals ? realArrays_ : integerArrays_).empty() || palette.values.empty())
    return;
  cases.push_back(changed(absl::StrCat(name, palette.array.empty() ? "" : " in `" + palette.array + "`")));
  palette.seed = scramble(cases.size()) + origin_.variation.palettes.size();
  cases.back().variation.palettes.push_back(std::move(palette));
}

/// Small strides and lags make iterations meet, and a neighbour of the value fails a guard that tests for it.
void Mutations::addOtherScalars(Cases &cases) const {
  std::vector<Values> offers;
  std::size_t most = 0;
  for (const auto &[path, shape, value] : scalars_) {
    if (shape.kind == Kind::Enum)
      offers.emplace_back(shape.enumerators.begin(), shape.enumerators.end());
    else if (shape.kind == Kind::Float)
      offers.push_back({0, -value, 100 * value, 1});
    else
      offers.push_back({1, 0, 2, 3, -1, 7, value - 1, value + 1, std::floor(value / 2)});
    most = std::max(most, offers.back().size());
  }
  constexpr std::size_t mostForEach = 16;
  for (std::size_t turn = 0; turn < std::min(most, mostForEach); ++turn)
    for (std::size_t index = 0; index < scalars_.size(); ++index)
      // -1 without a sign would be a size without an end.
      if (turn < offers[index].size() && offers[index][turn] >= limitsOf(scalars_[index].shape).first)
        addValue(scalars_[index], offers[index][turn], cases);
}

void Mutations::addWideData(Cases &cases) const {
  addPalette("data from -10 to 10", {spread([](long double each) { return (20 * each) - 10; })}, cases);
  addPalette("data from 1e-6 to 1e6",
             {spread([](long double each) { return std::pow(10.0L, (12 * each) - 6); })}, cases);
  addPalette("data from -1000 to 0", {spread([](long double each) { return -1000 * each; })}, cases);
  addPalette("integers from -1000 to 1000",
             {spread([](long double each) { return std::floor(2000 * each) - 1000; }), false}, cases);
}

/// Each kind comes alone, since the flags that the default raises on one would hide a variant's on another.
void Mutations::addSpecialData(Cases &cases) const {
  constexpr unsigned rarely = 8;
  for (const std::string &array : realArrays_)
    addPalette("some zeros", {.values = {0.0L, -0.0L}, .oneIn = rarely / 2, .array = array}, cases);
  // Which of two zeros is the largest depends on their order, so one input has an even chance to show it.
  constexpr int orders = 3;
  for (int order = 0; order < orders; ++order) {
    const std::string which = order > 0 ? absl::StrCat(" (order ", order + 1, ")") : "";
    addPalette("only zeros of both signs" + which, {{0.0L, -0.0L}}, cases);
    addPalette("-1 and zeros of both signs" + which, {{0.0L, -0.0L, -1, -1, -1, -1}}, cases);
    addPalette("1 and zeros of both signs" + which, {{0.0L, -0.0L, 1, 1, 1, 1}}, cases);
  }
  addPalette("integers from -1 to 2", {{-1, 0, 1, 2}, false}, cases);
  addPalette("some NaNs", {.values = {NAN}, .oneIn = rarely}, cases);
  addPalette("some infinities", {.values = {INFINITY, -INFINITY}, .oneIn = rarely}, cases);
  addPalette("some huge and tiny numbers",
             {.values = {FLT_MAX, -FLT_MAX, FLT_MIN, DBL_MAX, -DBL_MAX, DBL_MIN}, .oneIn = rarely}, cases);
}

Mutations::Cases Mutations::general(const Constants &constants) const {
  Cases cases;
  for (const Variation::Pointee &pointee : testedForNull_) {
    cases.push_back(changed("`" + pointee.first + "` null"));
    cases.back().variation.nulls.insert(pointee);
  }
  addWideData(cases);
  for (const bool reals : {true, false})
    addPalette(absl::StrCat(reals ? "data" : "integers", " near ", spell(constants)),
               {around(constants, reals), reals, 2}, cases);
  for (const std::int64_t stride : {2, -1})
    if (hasStrides_) {
      cases.push_back(changed(absl::StrCat("arrays of stride ", stride)));
      cases.back().recipe = origin_.recipe->withStride(stride);
    }
  addOtherScalars(cases);
  addSpecialData(cases);
  return cases;
}

Mutations::Cases Mutations::aimedAt(const Constants &constants) const {
  Constants values;
  for (const Scalar &scalar : scalars_)
    values.insert(scalar.value);
  Cases cases;
  for (const Constants *targets : {&constants, &std::as_const(values)}) {
    for (const bool reals : {true, false}) {
      const auto addFor = [&](const std::string &array) {
        const char *what = reals ? "data" : "integers";
        addPalette(absl::StrCat("some ", what, " near ", spell(*targets)),
                   {around(*targets, reals), reals, 4, array}, cases);
        for (const auto &[side, words] :
             {std::pair(0, " equal to "), {1, " just above "}, {-1, " just below "}})
          addPalette(absl::StrCat("only ", what, words, spell(*targets)),
                     {beside(*targets, reals, side), reals, 1, array}, cases);
      };
      // All arrays at once, for a test of several; then each alone, since another may hold indices.
      const std::set<std::string> &arrays = reals ? realArrays_ : integerArrays_;
      addFor("");
      if (arrays.size() > 1)
        std::ranges::for_each(arrays, addFor);
    }
    for (const int step : {0, 1, -1})
      for (const long double target : *targets)
        for (const Scalar &scalar : scalars_)
          if (scalar.shape.kind != Kind::Enum)
            addValue(scalar, target + step, cases);
  }
  return cases;
}

} // namespace looptune
