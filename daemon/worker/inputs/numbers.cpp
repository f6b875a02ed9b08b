#include "daemon/worker/inputs/numbers.h"

#include <llvm/ADT/APFloat.h>

#include <array>
#include <cmath>
#include <cstring>
#include <limits>

namespace looptune {
namespace {

using Kind = Shape::Kind;

template <typename T>
void put(char *address, T value) {
  std::memcpy(address, &value, sizeof value);
}

template <typename T>
T get(const char *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

/// Assumes little-endian order, which every supported target has.
void putInteger(char *address, std::uint64_t size, std::uint64_t bits) {
  std::memcpy(address, &bits, std::min(size, sizeof bits));
}

std::uint64_t bitsOf(long double integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

const llvm::fltSemantics &halfFormat(const Shape &number) {
  return number.name.find("bf") == std::string::npos ? llvm::APFloat::IEEEhalf() : llvm::APFloat::BFloat();
}

using Extremes = llvm::SmallVector<long double, 10>;

template <typename Real>
Extremes extremeReals() {
  using Limits = std::numeric_limits<Real>;
  Extremes values;
  for (const Real value :
       {Limits::quiet_NaN(), Limits::infinity(), Real{0}, Limits::max(), Limits::denorm_min()})
    values.append({value, -value});
  return values;
}

Extremes extremesOf(const Shape &number) {
  if (number.kind == Kind::Float)
    return number.size > sizeof(float) ? extremeReals<double>() : extremeReals<float>();
  const auto [least, greatest] = limitsOf(number);
  return {least, greatest, 0, least < 0 ? -1.0L : 1.0L};
}

/// A number as it lies in memory.
using Bytes = std::array<char, sizeof(long double)>;

Bytes bytesOf(const Shape &number, long double value) {
  Bytes bytes{};
  writeNumber(bytes.data(), number, value);
  return bytes;
}

/// Calls `write` with the address and a random number for each element, and with their size, as a constant
/// for the common ones.
void forEachElement(char *address, std::uint64_t count, std::uint64_t size, std::uint64_t stream,
                    auto write) {
  const auto run = [=](auto bytes) {
    for (std::uint64_t offset = 0; offset < count * bytes; offset += bytes)
      write(address + offset, scramble(stream + offset), bytes);
  };
  [&]<std::uint64_t... common>(std::integer_sequence<std::uint64_t, common...>) {
    if (!((size == common && (run(std::integral_constant<std::uint64_t, common>()), true)) || ...))
      run(size);
  }(std::integer_sequence<std::uint64_t, 1, 2, 4, 8>());
}

/// Scales a random number to below `end`.
std::uint64_t below(__uint128_t end, std::uint64_t random) {
  return static_cast<std::uint64_t>(random * end >> 64);
}

/// Writes one of the values into about one element in `oneIn`. One that is missing leaves its element alone.
void scatter(char *address, std::uint64_t count, std::uint64_t size, std::uint64_t stream,
             std::uint64_t oneIn, llvm::ArrayRef<std::optional<Bytes>> values) {
  forEachElement(address, count, size, stream, [=](char *at, std::uint64_t random, auto bytes) {
    if (const std::uint64_t choice = below(__uint128_t{oneIn} * values.size(), random);
        choice < values.size())
      if (const std::optional<Bytes> &value = values[choice])
        std::memcpy(at, value->data(), bytes);
  });
}

} // namespace

std::uint64_t scramble(std::uint64_t value) {
  value *= 0x9E3779B97F4A7C15;
  value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9;
  value = (value ^ (value >> 27)) * 0x94D049BB133111EB;
  return value ^ (value >> 31);
}

void writeNumber(char *address, const Shape &number, long double value) {
  if (number.kind != Kind::Float) {
    putInteger(address, number.size, bitsOf(value));
  } else if (number.size == sizeof(float)) {
    put(address, static_cast<float>(value));
  } else if (number.size == sizeof(double)) {
    put(address, static_cast<double>(value));
  } else if (number.size == sizeof(long double)) {
    constexpr std::size_t withoutPadding = std::numeric_limits<long double>::digits == 64 ? 10 : sizeof value;
    std::memcpy(address, &value, withoutPadding);
  } else {
    llvm::APFloat half(static_cast<double>(value));
    bool inexact = false;
    half.convert(halfFormat(number), llvm::APFloat::rmNearestTiesToEven, &inexact);
    putInteger(address, number.size, half.bitcastToAPInt().getZExtValue());
  }
}

long double readNumber(const char *address, const Shape &number) {
  if (number.kind != Kind::Float) {
    std::uint64_t bits = 0;
    const std::uint64_t size = std::min(number.size, sizeof bits);
    std::memcpy(&bits, address, size);
    return number.kind == Kind::Signed ? static_cast<long double>(llvm::SignExtend64(bits, size * 8)) : bits;
  }
  if (number.size == sizeof(float))
    return get<float>(address);
  if (number.size == sizeof(double))
    return get<double>(address);
  if (number.size == sizeof(long double))
    return get<long double>(address);
  return llvm::APFloat(halfFormat(number), llvm::APInt(16, get<std::uint16_t>(address))).convertToDouble();
}

std::optional<long double> asValueOf(const Shape &number, long double value) {
  const auto [least, greatest] = limitsOf(number);
  if (number.kind == Kind::Unsigned && value < 0 && -value <= greatest / 2)
    value += greatest + 1;
  const bool fits = number.kind == Kind::Float
                        ? !std::isfinite(value) || std::abs(value) <= greatest
                        : value >= least && value <= greatest && value == std::floor(value);
  return fits ? std::optional(value) : std::nullopt;
}

void paintElements(char *address, std::uint64_t count, const Recipe::Plan &plan, std::uint64_t stream,
                   const Palette &palette) {
  const Shape &number = *plan.shape;
  if (palette.reals != (number.kind == Kind::Float) || number.kind == Kind::Enum)
    return;
  llvm::SmallVector<std::optional<Bytes>, 16> values;
  for (const long double each : palette.values) {
    const std::optional<long double> value = asValueOf(number, each);
    values.push_back(value && (!plan.given || (*value >= plan.low && *value <= plan.high))
                         ? std::optional(bytesOf(number, *value))
                         : std::nullopt);
  }
  scatter(address, count, number.size, stream + scramble(~palette.seed), palette.oneIn, values);
}

void writeElements(char *address, std::uint64_t count, const Recipe::Plan &plan, std::uint64_t stream,
                   bool extremes) {
  const Shape &number = *plan.shape;
  const auto each = [&](auto write) { forEachElement(address, count, number.size, stream, write); };
  if (number.kind == Kind::Float) {
    const auto low = static_cast<double>(plan.low);
    const auto step = static_cast<double>((plan.high - plan.low) * 0x1p-53L);
    each([=, &number](char *at, std::uint64_t random, auto size) {
      const double real = low + (static_cast<double>(static_cast<std::int64_t>(random >> 11)) * step);
      if (size == sizeof(float))
        put(at, static_cast<float>(real));
      else if (size == sizeof(double))
        put(at, real);
      else
        writeNumber(at, number, real);
    });
  } else if (number.kind == Kind::Enum && !plan.given) {
    each([&](char *at, std::uint64_t random, auto size) {
      putInteger(at, size, number.enumerators[random % number.enumerators.size()]);
    });
    return;
  } else {
    const std::uint64_t low = bitsOf(plan.low);
    const __uint128_t span = __uint128_t{bitsOf(plan.high) - low} + 1;
    each([=](char *at, std::uint64_t random, auto size) { putInteger(at, size, low + below(span, random)); });
  }
  // A range from the user states which values can occur, so no extremes are added to it.
  if (!extremes || plan.given)
    return;
  llvm::SmallVector<std::optional<Bytes>, 16> values;
  for (const long double value : extremesOf(number))
    values.emplace_back(bytesOf(number, value));
  scatter(address, count, number.size, stream + scramble(1), 4, values);
}

} // namespace looptune
