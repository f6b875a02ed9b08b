#include "passes/hint/growth.h"

#include "passes/hint/kinds.h"

#include <algorithm>
#include <functional>

namespace looptune {
namespace {

/// Visits each count by itself, since a follow-up may ask for the same transformation again.
void forEachCount(const Hint &hint, const std::function<void(const HintKind &, unsigned)> &visit) {
  for (const HintNode &node : hint) {
    if (const auto *tuple = node.as<Hint>(); tuple && (isFollowupKey(node.key()) || node.key() == inCopyKey))
      forEachCount(*tuple, visit);
    for (const HintKind &kind : hintKinds())
      if (kind.isCount() && !kind.isGuard() && kind.key == node.key())
        visit(kind, std::max(kind.valueIn(readSettings({node})), 1U));
  }
}

} // namespace

Growth Growth::of(const Hint &hint) {
  Growth growth;
  forEachCount(hint, [&](const HintKind &kind, unsigned count) {
    if (kind.multiplies != HintKind::Multiplies::Nothing)
      growth = growth.times({kind.multiplies == HintKind::Multiplies::Copies ? count : 1, count});
  });
  return growth;
}

Growth Growth::times(const Growth &other) const {
  const auto product = [](std::uint64_t one, std::uint64_t two) {
    return std::min<std::uint64_t>(one * two, INT32_MAX);
  };
  return {product(copies, other.copies), product(iterations, other.iterations)};
}

std::string Growth::excess() const {
  if (copies > mostBodyCopies)
    return "it asks for " + std::to_string(copies) + " copies of a loop's body, and the limit is " +
           std::to_string(mostBodyCopies);
  if (iterations > mostIterationsAtOnce)
    return "it asks for " + std::to_string(iterations) + " iterations at once, and the limit is " +
           std::to_string(mostIterationsAtOnce);
  return "";
}

std::string excessIn(const Hint &hint) {
  std::string excess = Growth::of(hint).excess();
  // Only the clauses' parser checks these ranges, and a hint may be spelled as metadata.
  forEachCount(hint, [&](const HintKind &kind, unsigned count) {
    if (count > kind.most && excess.empty())
      excess = "it asks for " + std::string(kind.clause) + "(" + std::to_string(count) +
               "), and the limit is " + std::to_string(kind.most);
  });
  if (const std::size_t cases = readSettings(hint).values.size(); cases > mostValueCases)
    return "it has " + std::to_string(cases) + " cases of values, and the limit is " +
           std::to_string(mostValueCases);
  return excess;
}

void requireWithinLimits(const Hint &hint) {
  if (const std::string excess = excessIn(hint); !excess.empty())
    throw HintError("the hint is too large: " + excess);
}

} // namespace looptune
