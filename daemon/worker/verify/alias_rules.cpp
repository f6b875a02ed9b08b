#include "daemon/worker/verify/alias_rules.h"

#include <algorithm>
#include <unordered_map>

namespace looptune {
namespace {

using Event = Scrutiny::Event;

class AliasRules {
public:
  explicit AliasRules(const wire::Probes &probes) : probes_(probes) {}

  bool isBrokenBy(const Event &event) {
    // A longer access is a copy or a fill, and its first bytes stand for it.
    constexpr std::uint32_t mostBytes = 256;
    ++now_;
    if (event.kind == Event::Kind::Scope)
      scopeStarts_[event.number] = now_;
    for (std::uint32_t at = 0; at < std::min(event.size, mostBytes); ++at)
      if (isBrokenAt(bytes_[event.address + at], {event.number, event.kind == Event::Kind::Store, now_}))
        return true;
    return false;
  }

private:
  struct Access {
    unsigned aliasClass = 0;
    bool stores = false;
    std::size_t time = 0;
  };
  struct Byte {
    /// The last load and the last store of each class.
    std::vector<Access> accesses;
    std::optional<unsigned> storedBy;
  };

  [[nodiscard]] const wire::AliasClass &classOf(const Access &access) const {
    return probes_.alias_classes(static_cast<int>(access.aliasClass));
  }

  /// Whether one access is inside and the other outside a scope that has lasted since `time`.
  bool crossesScope(const Access &inside, const Access &outside, std::size_t time) {
    return std::ranges::any_of(classOf(inside).scopes(), [&](unsigned scope) {
      return std::ranges::count(classOf(outside).outside_scopes(), scope) > 0 && scopeStarts_[scope] < time;
    });
  }

  bool isBrokenAt(Byte &byte, const Access &access) {
    if (access.stores)
      byte.storedBy = access.aliasClass;
    else if (byte.storedBy && std::ranges::count(classOf(access).other_types(), *byte.storedBy) > 0)
      return true;
    for (const Access &earlier : byte.accesses)
      if ((earlier.stores || access.stores) &&
          (crossesScope(earlier, access, earlier.time) || crossesScope(access, earlier, earlier.time)))
        return true;
    std::erase_if(byte.accesses, [&](const Access &each) {
      return each.aliasClass == access.aliasClass && each.stores == access.stores;
    });
    byte.accesses.push_back(access);
    return false;
  }

  const wire::Probes &probes_;
  std::size_t now_ = 0;
  std::unordered_map<unsigned, std::size_t> scopeStarts_;
  std::unordered_map<const char *, Byte> bytes_;
};

} // namespace

bool breaksAliasRules(const std::vector<Scrutiny::Event> &events, const wire::Probes &probes) {
  const bool promises = std::ranges::any_of(probes.alias_classes(), [](const wire::AliasClass &each) {
    return !each.scopes().empty() || !each.other_types().empty();
  });
  AliasRules rules(probes);
  return promises && std::ranges::any_of(events, [&](const Event &event) { return rules.isBrokenBy(event); });
}

} // namespace looptune
