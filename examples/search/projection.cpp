#include "catalogue.h"
#include "dot.h"

#include <algorithm>

std::vector<std::int8_t> project(std::span<const float> matrix, std::span<const float> features) {
  std::vector<float> product(matrix.size() / features.size());
  for (std::size_t row = 0; row < product.size(); ++row)
    product[row] = dot<float>(features, matrix.subspan(row * features.size(), features.size()));

  std::vector<std::int8_t> quantised(product.size());
  std::ranges::transform(product, quantised.begin(), [](float value) {
    return static_cast<std::int8_t>(std::clamp(32 * value, -127.0F, 127.0F));
  });
  return quantised;
}
