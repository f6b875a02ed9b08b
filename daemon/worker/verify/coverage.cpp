#include "daemon/worker/verify/coverage.h"

#include <algorithm>

namespace looptune {

bool isInHintedNest(const wire::Branch &branch, const wire::Check &request) {
  return std::ranges::any_of(request.variants(), [&](const wire::Check::Variant &variant) {
    return std::ranges::any_of(branch.loops(), [&](unsigned loop) { return variant.steps().contains(loop); });
  });
}

void reportBranches(const wire::Probes &probes, const wire::Check &request,
                    const std::vector<std::vector<std::uint8_t>> &taken, wire::Checks &checks) {
  for (int number = 0; number < probes.branches_size(); ++number) {
    if (!isInHintedNest(probes.branches(number), request))
      continue;
    wire::Branch &branch = *checks.add_branches() = probes.branches(number);
    branch.clear_integers();
    branch.clear_reals();
    for (int index = 0; index < checks.results_size(); ++index)
      checks.mutable_results(index)->add_taken(taken[index][number] != 0);
  }
}

} // namespace looptune
