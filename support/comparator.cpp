#include "support/comparator.h"

#include <algorithm>
#include <cmath>

namespace looptune {

std::optional<Comparator::Element>
Comparator::firstDifference(std::string_view expected, std::string_view actual, const ElementAt &elementAt) {
  if (expected == actual)
    return std::nullopt;
  const std::size_t common = std::min(expected.size(), actual.size());
  for (std::size_t at = 0; at < common; ++at) {
    if (expected[at] == actual[at])
      continue;
    Element element = elementAt(at);
    if (element.kind == Element::Kind::Exact || (element.kind == Element::Kind::Real && !accepts(element)))
      return element;
    at = element.offset + element.size - 1;
  }
  return expected.size() == actual.size() ? std::nullopt : std::optional(elementAt(common));
}

bool Comparator::accepts(const Element &real) {
  if (!mayReorder_ || !std::isfinite(real.expected) || !std::isfinite(real.actual))
    return (std::isnan(real.expected) && std::isnan(real.actual)) ||
           (real.expected == real.actual && std::signbit(real.expected) == std::signbit(real.actual));
  Error &error = real.scalesDiffer ? resultsOfCalls_[real.array].emplace_back() : arrays_[real.array];
  error.difference = std::max(error.difference, std::abs(real.expected - real.actual));
  error.magnitude = std::max({error.magnitude, std::abs(real.expected), std::abs(real.actual)});
  return true;
}

double Comparator::largestError() const {
  long double largest = 0;
  const auto count = [&](const Error &error, long double leastMagnitude) {
    if (const long double scale = std::max(error.magnitude, leastMagnitude); scale > 0)
      largest = std::max(largest, error.difference / scale);
  };
  for (const auto &[name, error] : arrays_)
    count(error, 0);
  // A large result must not hide the error in a small one, so only the smallest tenth borrow a magnitude.
  for (auto [name, errors] : resultsOfCalls_) {
    std::ranges::sort(errors, {}, &Error::magnitude);
    for (const Error &error : errors)
      count(error, errors[errors.size() / 10].magnitude);
  }
  return static_cast<double>(largest);
}

} // namespace looptune
