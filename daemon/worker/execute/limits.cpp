#include "daemon/worker/execute/limits.h"

#include "passes/extract/shorten.h"
#include "support/limits.h"

#include <array>

namespace looptune {
namespace {

std::array<std::uint64_t, mostShortenedLoops> limits{};

} // namespace

void useLimits(const Recipe &recipe) {
  limits.fill(0);
  for (std::size_t index = 0; const auto &[loop, limit] : recipe.guess().limits)
    limits.at(index++) = limit;
}

void *findLimits(std::string_view name) {
  return name == limitsSymbol ? limits.data() : nullptr;
}

} // namespace looptune
