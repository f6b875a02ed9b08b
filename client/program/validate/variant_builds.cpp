#include "client/program/validate/variant_builds.h"

#include "passes/hint/spelling.h"

#include <absl/strings/str_join.h>

namespace looptune {

bool reorders(const Option &option) {
  return std::ranges::any_of(option.hints, [](const auto &each) { return each.second.reassoc; });
}

std::string nameOf(const Option &option) {
  return absl::StrJoin(option.hints, " with ",
                       [](std::string *out, const auto &each) { *out += summarize(each.second.hint); });
}

Builder::Objects VariantBuilds::objectsOf(const Choice &choice, bool mayReorder) const {
  Lock lock = carried;
  std::erase_if(lock, [&](const LockEntry &each) { return each.reassoc && !mayReorder; });
  std::set<Mark> restricted;
  std::set<std::size_t> units = handedOver.value_or(std::set<std::size_t>());
  for (const auto &[group, option] : choice) {
    for (const auto &[mark, entry] : option.hints)
      lock.push_back(entry);
    restricted.insert(option.restricted.begin(), option.restricted.end());
    units.insert(option.handedOver.begin(), option.handedOver.end());
  }
  Builder::Objects objects = builder_.hinted(lock, restricted);
  return handedOver ? builder_.mixed(std::move(objects), units, lock, restricted) : objects;
}

Build VariantBuilds::buildOf(const Choice &choice, bool mayReorder) const {
  return builder_.link(objectsOf(choice, mayReorder));
}

std::vector<Build> VariantBuilds::buildsOf(const std::vector<Choice> &choices) const {
  std::vector<Build> builds;
  for (const Choice &choice : choices)
    builds.push_back(buildOf(choice));
  return builds;
}

} // namespace looptune
