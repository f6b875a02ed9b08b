#include "passes/hint/hint.h"

namespace looptune {

std::string_view HintNode::key() const {
  const auto *tuple = as<Hint>();
  const auto *text = (tuple && !tuple->empty() ? tuple->front() : *this).as<std::string>();
  return text ? std::string_view(*text) : std::string_view();
}

bool HintNode::operator==(const HintNode &other) const {
  return value == other.value;
}

} // namespace looptune
