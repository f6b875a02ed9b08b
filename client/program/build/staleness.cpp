#include "client/program/build/builder.h"

#include <algorithm>

namespace looptune {

Standing standingOf(const LockEntry &entry, const Builder &builder) {
  std::error_code ignored;
  const std::filesystem::path file = builder.root() / entry.loop.file;
  const bool built = std::ranges::any_of(
      builder.project().units, [&](const Unit &unit) { return isSameFile(unit.compilation.file, file); });
  std::set<std::string> targets;
  const ListedLoop *same = nullptr;
  for (const auto &[mark, loop] : builder.loops()) {
    targets.insert(loop.target);
    if (loop.identity.isMeantBy(entry.loop, loop.internal) && (!same || entry.isFor(loop.target)))
      same = &loop;
  }
  if (same && entry.isFor(same->target))
    return {true, "it was tuned with LLVM " + entry.llvm + ", and the build has " + same->llvm};
  if (!same && !std::filesystem::exists(file, ignored))
    return {true, entry.loop.file + " is gone"};
  for (const Unit &unit : builder.project().units)
    if (!same && !unit.stays.empty() && isSameFile(unit.compilation.file, file))
      return {entry.replacedCompiler() == unit.ownCompiler,
              entry.loop.file + " stays with " + unit.ownCompiler + ": " + unit.stays};
  if (!same && !built)
    return {false, "this build does not compile " + entry.loop.file};
  if (!same && builder.project().sharedSources.contains(std::filesystem::weakly_canonical(file)))
    return {false, "it may be for another program that compiles " + entry.loop.file};
  // Another target's code may differ by its macros.
  if (same || (!targets.empty() &&
               std::ranges::none_of(targets, [&](const std::string &each) { return entry.isFor(each); })))
    return {false,
            "it is for '" + entry.target + "', and this build is for '" +
                (same ? same->target : *targets.begin()) + "'",
            same != nullptr};
  return {true, "the loop has changed, or is gone"};
}

} // namespace looptune
