#include "catalogue.h"

#include "dot.h"

#include <limits>

std::size_t Catalogue::nearest(std::span<const std::int8_t> query) const {
  std::size_t best = 0;
  int bestScore = std::numeric_limits<int>::min();
  for (std::size_t index = 0; index < entries.size() / length; ++index) {
    const int score = dot<int>(std::span(entries).subspan(index * length, length), query);
    if (score > bestScore) {
      bestScore = score;
      best = index;
    }
  }
  return best;
}
