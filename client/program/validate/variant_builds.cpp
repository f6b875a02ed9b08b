#include "client/program/validate/variant_builds.h"

namespace looptune {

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
  return ready ? *ready : builder_.link(objectsOf(choice, mayReorder));
}

std::vector<Build> VariantBuilds::buildsOf(const std::vector<Choice> &choices) const {
  std::vector<Build> builds;
  for (const Choice &choice : choices)
    builds.push_back(buildOf(choice));
  return builds;
}

} // namespace looptune
