#pragma once

#include <cstdint>
#include <span>
#include <vector>

/// Quantised vectors of one length.
struct Catalogue {
  std::size_t length = 0;
  std::vector<std::int8_t> entries;

  /// The index of the entry that is most like `query`.
  [[nodiscard]] std::size_t nearest(std::span<const std::int8_t> query) const;
};

/// Multiplies a matrix, row after row, by `features`, and quantises the product.
std::vector<std::int8_t> project(std::span<const float> matrix, std::span<const float> features);
