#include "daemon/worker/execute/outputs.h"

#include "daemon/worker/execute/heap.h"
#include "daemon/worker/inputs/numbers.h"

#include <absl/strings/str_format.h>

#include <cfenv>
#include <cstring>

namespace looptune {
namespace {

/// `points[3].x` is a part of the output `points[].x`.
std::string withoutIndex(std::string path) {
  if (const std::size_t open = path.rfind('['); open != std::string::npos)
    path.erase(open + 1, path.find(']', open) - open - 1);
  return path;
}

const Shape *realsAt(const char *address, const Buffer &result) {
  std::string path;
  for (std::size_t offset = 0; offset + sizeof address <= result.plan->shape->size; offset += sizeof address)
    if (const Shape *leaf = result.leafAt(static_cast<std::int64_t>(offset), path);
        leaf && leaf->kind == Shape::Kind::Pointer && leaf->element &&
        leaf->element->kind == Shape::Kind::Float &&
        std::memcmp(result.base + offset, static_cast<const void *>(&address), sizeof address) == 0)
      return leaf->element;
  return nullptr;
}

} // namespace

void applyTolerance(wire::Checked &checked, double tolerance) {
  if (checked.outcome() == v1::Trial::MEASURED && checked.largest_error() > tolerance) {
    checked.set_outcome(v1::Trial::OVER_TOLERANCE);
    checked.set_detail(absl::StrFormat("the error reaches %.2g", checked.largest_error()));
  }
}

int exceptionsOf(const std::function<void()> &call) {
  std::feclearexcept(FE_ALL_EXCEPT);
  call();
  return std::fetestexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
}

std::string newException(int expected, int actual) {
  for (const auto &[flag, name] :
       {std::pair(FE_DIVBYZERO, "a division by zero"), std::pair(FE_OVERFLOW, "an overflow"),
        std::pair(FE_INVALID, "an invalid operation")})
    if ((actual & ~expected & flag) != 0)
      return absl::StrFormat("it raises the floating-point flag for %s, and the default does not", name);
  return "";
}

Outputs::Outputs(const Input &input) {
  for (const Buffer &buffer : input.buffers())
    for (const auto &[offset, before] : buffer.pages)
      pages_.push_back({&buffer, offset, std::string(buffer.base + offset, before.size())});
  const Buffer &result = *std::ranges::find(input.buffers(), Buffer::Role::Result, &Buffer::role);
  for (const std::span<char> block : heap::liveBlocks())
    blocks_.push_back({block.data(), {block.data(), block.size()}, realsAt(block.data(), result)});
}

std::string Outputs::differenceInBlocks(Comparator &comparator) const {
  for (const auto &[address, expected, real] : blocks_) {
    const auto elementAt = [&](std::size_t at) -> Comparator::Element {
      const std::size_t start = real ? at - (at % real->size) : at;
      if (!real || start + real->size > expected.size())
        return {.offset = at};
      return {Comparator::Element::Kind::Real,
              start,
              real->size,
              absl::StrFormat("%p", static_cast<const void *>(address)),
              readNumber(&expected[start], *real),
              readNumber(address + start, *real)};
    };
    if (const auto found = comparator.firstDifference(expected, {address, expected.size()}, elementAt))
      return absl::StrFormat("byte %d of the memory that it allocates differs", found->offset);
  }
  return "";
}

std::string Outputs::firstDifference(Comparator &comparator) const {
  using Kind = Comparator::Element::Kind;
  for (const auto &[buffer, offset, expected] : pages_) {
    const char *actual = buffer->base + offset;
    std::string path;
    bool isNumber = false;
    const auto elementAt = [&](std::size_t at) -> Comparator::Element {
      const std::int64_t place = offset + static_cast<std::int64_t>(at);
      const Shape *leaf = buffer->leafAt(place, path.erase());
      const std::int64_t size = leaf && leaf->isNumber() ? static_cast<std::int64_t>(leaf->size) : 0;
      const std::int64_t start = size > 0 ? place - offset - (((place % size) + size) % size) : -1;
      isNumber = start >= 0 && start + size <= std::ssize(expected);
      // A returned struct may have anything in its padding.
      if (!isNumber)
        return {!leaf && buffer->role == Buffer::Role::Result ? Kind::Ignored : Kind::Exact, at};
      return {leaf->kind == Shape::Kind::Float ? Kind::Real : Kind::Exact,
              static_cast<std::size_t>(start),
              leaf->size,
              withoutIndex(path),
              readNumber(expected.data() + start, *leaf),
              readNumber(actual + start, *leaf)};
    };
    if (const auto found = comparator.firstDifference(expected, {actual, expected.size()}, elementAt))
      return isNumber ? absl::StrFormat("%s is %.19Lg, not %.19Lg", path, found->actual, found->expected)
                      : path + " differs";
  }
  return differenceInBlocks(comparator);
}

} // namespace looptune
