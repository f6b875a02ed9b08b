#include "daemon/measure/coverage.h"

#include <algorithm>
#include <set>

namespace looptune {

void CheckedBranches::add(const wire::Checks &checks, const wire::Checked &checked) {
  std::map<std::string, std::size_t> counts;
  for (int index = 0; index < checked.taken_size(); ++index) {
    const std::string key = checks.branches(index).SerializeAsString();
    std::vector<bool> &taken = taken_[key];
    const std::size_t rank = counts[key]++;
    taken.resize(std::max(taken.size(), rank + 1));
    taken[rank] = taken[rank] || checked.taken(index);
  }
}

v1::BranchCoverage CheckedBranches::coverageOf(unsigned loop, const wire::Function &function) const {
  v1::BranchCoverage coverage;
  std::set<std::string> missed;
  for (const auto &[key, taken] : taken_) {
    wire::Branch branch;
    if (!branch.ParseFromString(key) || std::ranges::count(branch.loops(), loop) == 0)
      continue;
    coverage.set_branches(coverage.branches() + taken.size());
    coverage.set_taken(coverage.taken() + std::ranges::count(taken, true));
    if (std::ranges::count(taken, false) > 0 && branch.place().line() > 0)
      missed.insert(branch.place().SerializeAsString());
  }
  for (int id = 0; id < function.conditions_size(); ++id)
    if (missed.erase(function.conditions(id).SerializeAsString()) > 0)
      coverage.add_missed()->set_id(id);
  return coverage;
}

} // namespace looptune
