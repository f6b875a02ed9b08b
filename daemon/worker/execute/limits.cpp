#include "daemon/worker/execute/limits.h"

#include "passes/extract/shorten.h"
#include "support/limits.h"

#include <array>

namespace looptune {
namespace {

std::array<std::uint64_t, mostShortenedLoops> limits{};
std::array<std::uint64_t, mostShortenedLoops> skips{};

} // namespace

void useLimits(const Recipe &recipe) {
  limits.fill(0);
  skips.fill(0);
  for (std::size_t index = 0; const auto &[loop, limit] : recipe.guess().limits) {
    skips.at(index) = recipe.guess().skips.contains(loop) ? recipe.guess().skips.at(loop) : 0;
    limits.at(index++) = limit;
  }
}

void *findLimits(std::string_view name) {
  return name == limitsSymbol ? limits.data() : name == skipsSymbol ? skips.data() : nullptr;
}

} // namespace looptune
