#pragma once

#include <cstddef>
#include <span>

template <typename Sum, typename Element>
Sum dot(std::span<const Element> left, std::span<const Element> right) {
  Sum sum = 0;
  for (std::size_t at = 0; at < left.size(); ++at)
    sum += left[at] * right[at];
  return sum;
}
