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
  if (size == 1)
    put<std::uint8_t>(address, bits);
  else if (size == 2)
    put<std::uint16_t>(address, bits);
  else if (size == 4)
    put<std::uint32_t>(address, bits);
  else
    std::memcpy(address, &bits, std::min(size, sizeof bits));
}

std::uint64_t bitsOf(long double integer) {
  return integer < 0 ? static_cast<std::uint64_t>(static_cast<std::int64_t>(integer))
                     : static_cast<std::uint64_t>(integer);
}

const llvm::fltSemantics &halfFormat(const Shape &number) {
  return number.name.find("bf") == std::string::npos ? llvm::APFloat::IEEEhalf() : llvm::APFloat::BFloat();
}

template <typename Real>
long double extremeReal(std::uint64_t choice) {
  using Limits = std::numeric_limits<Real>;
  const std::array<Real, 5> values{Limits::quiet_NaN(), Limits::infinity(), 0, Limits::max(),
                                   Limits::denorm_min()};
  const Real value = values.at(choice / 2 % values.size());
  return choice % 2 == 0 ? value : -value;
}

long double extreme(const Shape &number, std::uint64_t choice) {
  if (number.kind == Kind::Float)
    return number.size > sizeof(float) ? extremeReal<double>(choice) : extremeReal<float>(choice);
  const auto [least, greatest] = limitsOf(number);
  return std::array<long double, 4>{least, greatest, 0, least < 0 ? -1.0L : 1.0L}.at(choice % 4);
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
  for (std::uint64_t offset = 0; offset < count * number.size; offset += number.size) {
    const std::uint64_t random = scramble(scramble(stream + offset) + palette.seed);
    if (random % palette.oneIn != 0)
      continue;
    const std::size_t choice = random / palette.oneIn % palette.values.size();
    if (const auto value = asValueOf(number, palette.values[choice]);
        value && (!plan.given || (*value >= plan.low && *value <= plan.high)))
      writeNumber(address + offset, number, *value);
  }
}

void writeElements(char *address, std::uint64_t count, const Recipe::Plan &plan, std::uint64_t stream,
                   bool extremes) {
  const Shape &number = *plan.shape;
  const std::uint64_t size = number.size;
  const auto each = [&](auto write) {
    for (std::uint64_t offset = 0; offset < count * size; offset += size)
      write(address + offset, scramble(stream + offset));
  };
  if (number.kind == Kind::Float) {
    const auto low = static_cast<double>(plan.low);
    const auto step = static_cast<double>((plan.high - plan.low) * 0x1p-53L);
    const auto real = [&](std::uint64_t random) {
      return low + (static_cast<double>(static_cast<std::int64_t>(random >> 11)) * step);
    };
    if (size == sizeof(float))
      each([&](char *at, std::uint64_t random) { put(at, static_cast<float>(real(random))); });
    else
      each([&](char *at, std::uint64_t random) { writeNumber(at, number, real(random)); });
  } else if (number.kind == Kind::Enum && !plan.given) {
    each([&](char *at, std::uint64_t random) {
      putInteger(at, size, number.enumerators[random % number.enumerators.size()]);
    });
    return;
  } else {
    const std::uint64_t low = bitsOf(plan.low);
    const __uint128_t span = __uint128_t{bitsOf(plan.high) - low} + 1;
    each([&](char *at, std::uint64_t random) {
      putInteger(at, size, low + static_cast<std::uint64_t>(random * span >> 64));
    });
  }
  // A range from the user states which values can occur, so no extremes are added to it.
  if (extremes && !plan.given)
    each([&](char *at, std::uint64_t random) {
      if (random % 4 == 0)
        writeNumber(at, number, extreme(number, random / 4));
    });
}

} // namespace looptune
