#include "client/program/validate/candidates.h"

#include "passes/hint/spelling.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace looptune {

bool reorders(const Option &option) {
  return std::ranges::any_of(option.hints, [](const auto &each) { return each.second.reassoc; });
}

bool hasSameHints(const Option &one, const Option &other) {
  return std::ranges::equal(one.hints, other.hints, [](const auto &left, const auto &right) {
    return left.first == right.first && left.second.hint == right.second.hint;
  });
}

std::vector<std::size_t> groupsOf(const Choice &choice) {
  std::vector<std::size_t> groups;
  for (const auto &[group, option] : choice)
    groups.push_back(group);
  return groups;
}

std::string nameOf(const Option &option) {
  // A wide move may have dozens.
  if (constexpr std::size_t mostNamed = 2;
      option.origin == Option::Origin::Guess && option.hints.size() > mostNamed)
    return absl::StrCat(summarize(option.hints.begin()->second.hint), " with hints on ",
                        option.hints.size() - 1, " more loops");
  return absl::StrJoin(option.hints, " with ",
                       [](std::string *out, const auto &each) { *out += summarize(each.second.hint); });
}

void Candidates::drop(Choice &choice, const std::string &reason,
                      const std::function<bool(std::size_t)> &unwanted) {
  std::erase_if(choice, [&](const auto &each) {
    if (unwanted && !unwanted(each.first))
      return false;
    groups[each.first].reason = absl::StrCat(nameOf(each.second), " is dropped: ", reason);
    if (each.second.origin != Option::Origin::Guess)
      groups[each.first].loss = absl::StrCat(
          each.second.origin == Option::Origin::Lock ? "its entry in the lock" : "a hint that won its replay",
          " is dropped: ", reason);
    log(Stage::Program, groups[each.first].reason);
    return true;
  });
}

} // namespace looptune
