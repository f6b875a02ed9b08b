#include "daemon/worker/inputs/recipe.h"

#include "proto/arguments.h"
#include "proto/failure.h"
#include "support/strings.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

namespace looptune {
namespace {

using Kind = Shape::Kind;

long double numberIn(const v1::Argument &argument, const std::string &text) {
  if (const auto number = parseNumber(text))
    return *number;
  throw Failure(v1::Error::BAD_REQUEST,
                "the value '" + text + "' of " + argument.name() + " is not a number");
}

/// The last word of `image.rowStart` or `row_start_`, in lower case.
std::string lastWord(std::string_view path) {
  while (path.ends_with('_'))
    path.remove_suffix(1);
  std::string word;
  for (std::size_t at = 0; at < path.size(); ++at) {
    const auto letter = static_cast<unsigned char>(path[at]);
    if (!std::isalnum(letter) || (std::isupper(letter) && at > 0 && std::islower(path[at - 1])))
      word.clear();
    if (std::isalnum(letter))
      word += static_cast<char>(std::tolower(letter));
  }
  return word;
}

bool namesLowEnd(const std::string &word) {
  return isAny(word, {"start", "begin",    "first", "from", "offset", "off", "lo", "low", "lower", "min",
                      "pos",   "position", "index", "idx",  "cursor", "x0",  "y0", "i",   "j",     "flags"});
}

long double plausibleInteger(const std::string &word, std::int64_t size) {
  if (namesLowEnd(word))
    return 0;
  if (isAny(word, {"inc", "incx", "incy", "step", "type", "mode", "kind", "format"}))
    return 1;
  if (isAny(word, {"shift", "bits", "radius", "channels", "comp", "components", "bpp", "order"}))
    return 3;
  if (isAny(word, {"iterations", "iters", "steps", "tsteps", "reps", "repeats", "rounds", "passes"}))
    return 4;
  return size;
}

long double plausibleReal(const std::string &path) {
  unsigned sum = 0;
  for (const char letter : path)
    sum = (sum * 31) + static_cast<unsigned char>(letter);
  const long double magnitude = (33 + (sum % 31)) / 64.0L;
  return namesLowEnd(lastWord(path)) ? -magnitude : magnitude;
}

void requireFit(const Recipe::Given &given, const std::string &path, const Shape &number) {
  const auto [least, greatest] = limitsOf(number);
  for (const long double value : {given.low, given.high})
    if (value < least || value > greatest || (number.kind != Kind::Float && value != std::floor(value)))
      throw Failure(v1::Error::BAD_REQUEST,
                    absl::StrFormat("%s is of type %s, which cannot hold %.20Lg", path, number.name, value));
}

} // namespace

Shape lengthShape() {
  return {.kind = Kind::Unsigned, .size = 4, .name = "length"};
}

std::pair<long double, long double> limitsOf(const Shape &number) {
  if (number.kind == Kind::Bool)
    return {0, 1};
  if (number.kind == Kind::Float)
    return number.size > sizeof(float) ? std::pair<long double, long double>(-DBL_MAX, DBL_MAX)
                                       : std::pair<long double, long double>(-FLT_MAX, FLT_MAX);
  const long double span = std::ldexp(1.0L, static_cast<int>(std::min<std::uint64_t>(number.size, 8) * 8));
  // IR without debug information does not say whether an integer has a sign.
  const bool either = number.kind != Kind::Signed ||
                      (number.name.starts_with('i') && number.name.size() <= 4 && number.name != "int");
  return {number.kind == Kind::Unsigned ? 0 : -span / 2, (either ? span : span / 2) - 1};
}

std::shared_ptr<Recipe> Recipe::with(const std::string &path, long double value) const {
  auto changed = std::make_shared<Recipe>(guess_, given_);
  changed->given_.push_back({path, value, value});
  return changed;
}

std::shared_ptr<Recipe> Recipe::withStride(std::int64_t stride) const {
  auto changed = std::make_shared<Recipe>(guess_, given_);
  changed->guess_.stride = stride;
  return changed;
}

std::shared_ptr<Recipe> Recipe::withoutSkips() const {
  auto changed = std::make_shared<Recipe>(guess_, given_);
  changed->guess_.skips.clear();
  return changed;
}

std::shared_ptr<Recipe> Recipe::withoutLimits() const {
  std::shared_ptr<Recipe> changed = withoutSkips();
  changed->guess_.limits.clear();
  return changed;
}

std::shared_ptr<Recipe> Recipe::with(const v1::Workload &changes) const {
  auto changed = std::make_shared<Recipe>(guess_, given_);
  for (const v1::Argument &argument : changes.arguments()) {
    Given &given = changed->given_.emplace_back(Given{argument.name()});
    if (argument.has_contents()) {
      given.contents = argument.contents();
    } else {
      given.low = numberIn(argument, argument.has_range() ? argument.range().low() : argument.constant());
      given.high = argument.has_range() ? numberIn(argument, argument.range().high()) : given.low;
    }
    if (given.low > given.high)
      throw Failure(v1::Error::BAD_REQUEST, "the range of " + argument.name() + " ends before it starts");
  }
  return changed;
}

const Recipe::Given *Recipe::find(const std::string &path) const {
  // The longest matching name is the most specific. Among equally long ones, the last wins.
  const Given *found = nullptr;
  for (const Given &given : given_)
    if (namesPath(given.name, path) && (!found || given.name.size() >= found->name.size()))
      found = &given;
  return found;
}

const Recipe::Plan &Recipe::plan(const Shape &shape, const std::string &path) {
  auto found = plans_.find({&shape, path});
  if (found == plans_.end())
    found = plans_.emplace(std::pair(&shape, path), makePlan(shape, path, {})).first;
  return found->second;
}

Recipe::Plan Recipe::makePlan(const Shape &shape, const std::string &path, const Field &field) const {
  Plan plan{.shape = &shape, .path = path, .field = field, .given = find(path)};
  if (field.isDerived()) {
    plan.given = nullptr;
    plan.scalar = plan.low = plan.high = field.value;
  } else if (field.endsRange()) {
    plan.path = joinPath(path, "size");
    plan.given = find(plan.path);
    plan.scalar = plan.given ? plan.given->low
                             : guess_.sizeOf(plan.path) * (guess_.squared ? guess_.sizeOf(plan.path) : 1);
    if (plan.given)
      requireFit(*plan.given, plan.path, lengthShape());
  } else if (shape.isNumber()) {
    planNumber(plan);
  } else if (shape.kind == Kind::Array) {
    plan.parts.push_back(makePlan(*shape.element, path, {}));
  } else if (shape.kind == Kind::Struct) {
    for (const Field &each : shape.fields)
      plan.parts.push_back(makePlan(*each.shape, joinPath(path, each.name), each));
    long double elements = guess_.stride;
    long double extent = 1;
    for (Plan &part : plan.parts) {
      if (part.field.role == Field::Role::Stride)
        part.scalar = part.low = part.high = part.scalar * elements;
      else if (part.field.role == Field::Role::Plain && part.shape->isNumber())
        elements *= std::exchange(extent, part.scalar);
    }
  }
  return plan;
}

void Recipe::planNumber(Plan &plan) const {
  constexpr std::int64_t indexBound = 1024;
  const Shape &number = *plan.shape;
  if (plan.given && !plan.given->contents) {
    requireFit(*plan.given, plan.path, number);
    plan.low = plan.given->low;
    plan.high = plan.given->high;
    plan.scalar = plan.low == plan.high ? plan.low : (plan.low + plan.high) / 2;
    plan.scalar = number.kind == Kind::Float ? plan.scalar : std::floor(plan.scalar);
    return;
  }
  std::tie(plan.low, plan.high) = limitsOf(number);
  if (number.kind == Kind::Float) {
    plan.scalar = plausibleReal(plan.path);
    plan.low = guess_.narrowBound > 0 ? 0.5L : -1;
    plan.high = 1;
  } else if (number.kind == Kind::Bool) {
    plan.scalar = guess_.flags ? 1 : 0;
  } else if (plan.field.isChecked) {
    plan.low = plan.high = plan.scalar =
        guess_.lengths.contains(plan.path) ? guess_.lengths.at(plan.path) : guess_.sizeOf(plan.path);
  } else if (number.kind == Kind::Enum) {
    plan.scalar = guess_.flags ? number.enumerators.front() : number.enumerators.back();
  } else {
    plan.scalar = std::min(plausibleInteger(lastWord(plan.path), guess_.sizeOf(plan.path)),
                           number.size == 1 ? 'e' : plan.high);
    std::int64_t bound = number.size < 4 ? guess_.narrowBound : guess_.wideBound;
    // Sums of wide signed values would overflow.
    if (bound == 0 && number.size >= 4 && number.kind == Kind::Signed)
      bound = indexBound;
    if (bound > 0) {
      // The safest guesses leave out zero, in case the code divides by it.
      plan.low = guess_.narrowBound > 0 ? 1 : 0;
      plan.high = bound - 1;
    } else if (number.kind == Kind::Char) {
      plan.low = ' ';
      plan.high = '~';
    } else if (number.kind == Kind::Signed) {
      plan.high = -plan.low - 1;
    }
  }
}

} // namespace looptune
