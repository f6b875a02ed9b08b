#include "daemon/worker/run/outputs.h"

#include "daemon/worker/run/numbers.h"

#include <absl/strings/str_format.h>

#include <cmath>
#include <cstring>

namespace looptune {
namespace {

/// `points[3].x` is a part of the output `points[].x`.
std::string withoutIndex(std::string path) {
  if (const std::size_t open = path.rfind('['); open != std::string::npos)
    path.erase(open + 1, path.find(']', open) - open - 1);
  return path;
}

} // namespace

void Deviation::note(const std::string &output, long double expected, long double actual) {
  Seen &seen = outputs_[output];
  seen.difference = std::max(seen.difference, std::abs(expected - actual));
  seen.magnitude = std::max({seen.magnitude, std::abs(expected), std::abs(actual)});
}

void Deviation::noteUnrelated(const std::string &output, long double expected, long double actual) {
  unrelated_[output].push_back({std::abs(expected - actual), std::max(std::abs(expected), std::abs(actual))});
}

double Deviation::largest() const {
  long double largest = 0;
  for (const auto &[name, seen] : outputs_)
    if (seen.magnitude > 0)
      largest = std::max(largest, seen.difference / seen.magnitude);
  for (auto [name, results] : unrelated_) {
    std::ranges::sort(results, {}, &Seen::magnitude);
    for (const Seen &seen : results)
      if (const long double scale = std::max(seen.magnitude, results[results.size() / 10].magnitude);
          scale > 0)
        largest = std::max(largest, seen.difference / scale);
  }
  return static_cast<double>(largest);
}

void applyTolerance(wire::Checked &checked, double tolerance) {
  if (checked.outcome() == v1::Trial::MEASURED && checked.largest_error() > tolerance) {
    checked.set_outcome(v1::Trial::OVER_TOLERANCE);
    checked.set_detail(absl::StrFormat("the error reaches %.2g", checked.largest_error()));
  }
}

Outputs::Outputs(const Input &input) {
  for (const Buffer &buffer : input.buffers())
    for (const auto &[offset, before] : buffer.pages)
      pages_.push_back({&buffer, offset, std::string(buffer.base + offset, before.size())});
}

std::string Outputs::firstDifference(Deviation *deviation) const {
  for (const auto &[buffer, offset, expected] : pages_) {
    const char *actual = buffer->base + offset;
    if (std::memcmp(actual, expected.data(), expected.size()) == 0)
      continue;
    for (std::int64_t at = 0; at < std::ssize(expected); ++at) {
      if (actual[at] == expected[at])
        continue;
      std::string path;
      const Shape *leaf = buffer->leafAt(offset + at, path);
      if (!leaf && buffer->role == Buffer::Role::Result)
        continue; // Padding.
      const std::int64_t size = leaf && leaf->isNumber() ? static_cast<std::int64_t>(leaf->size) : 0;
      const std::int64_t start = size > 0 ? at - ((((offset + at) % size) + size) % size) : -1;
      if (start < 0 || start + size > std::ssize(expected))
        return path + " differs";

      const long double wanted = readNumber(expected.data() + start, *leaf);
      const long double got = readNumber(actual + start, *leaf);
      const bool real = leaf->kind == Shape::Kind::Float;
      const bool same = (std::isnan(wanted) && std::isnan(got)) ||
                        (real && wanted == got && std::signbit(wanted) == std::signbit(got));
      if (real && deviation && std::isfinite(wanted) && std::isfinite(got))
        deviation->note(withoutIndex(path), wanted, got);
      else if (!same)
        return absl::StrFormat("%s is %.19Lg, not %.19Lg", path, got, wanted);
      at = start + size - 1;
    }
  }
  return "";
}

} // namespace looptune
