#include "passes/hint/shape_plan.h"

#include <algorithm>

namespace looptune {
namespace {

constexpr const char *shapeKey = "looptune.guard.shape";

} // namespace

Plans Plans::in(const Hint &hint) {
  Plans plans;
  for (const HintNode &node : hint)
    if (const auto *tuple = node.as<Hint>(); tuple && node.key() == shapeKey)
      plans.forShape.assign(tuple->begin() + 1, tuple->end());
    else
      plans.general.push_back(node);
  return plans;
}

Hint Plans::joined() const {
  Hint hint = general;
  if (forShape.empty())
    return hint;
  Hint tuple{{std::string(shapeKey)}};
  std::ranges::copy(forShape, std::back_inserter(tuple));
  hint.push_back({std::move(tuple)});
  return hint;
}

} // namespace looptune
