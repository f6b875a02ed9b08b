#include "client/program/build/staleness.h"

#include "client/toolchain/flags.h"
#include "passes/formats/evidence.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

namespace looptune {
namespace {

/// It covers what may change a loop's IR, in any order and any checkout. The target has the rest.
std::string digestOfFlags(const Unit &unit, const fs::path &root) {
  using namespace option;
  const Compilation &compilation = unit.ownCompiler.empty() ? unit.compilation : unit.own;
  if (isRust(compilation.file))
    return stableDigest(absl::StrJoin(std::set(compilation.flags.begin(), compilation.flags.end()), "\n"));
  std::set<std::string> flags;
  for (const Argument &argument : parseArguments(compilation.flags, 0)) {
    const std::string &word = compilation.flags[argument.at];
    const std::string value = argument.value();
    if (argument.is({OPT_I, OPT_isystem, OPT_iquote, OPT_include, OPT_imacros}))
      flags.insert("-I" + pathInLock(compilation.directory / value, root));
    // A string is mostly a version or a path, which differ from one build to the next.
    else if (argument.is({OPT_D, OPT_U}) && !value.starts_with("LOOPTUNE_LOCK=") &&
             (value.find('"') == std::string::npos || value.ends_with(".h\"")))
      flags.insert((argument.is({OPT_D}) ? "-D" : "-U") + value);
    else if (argument.is({OPT_std_EQ, OPT_Ofast}) ||
             (word.starts_with("-f") && word.find("diagnostics") == std::string::npos &&
              word.find('/') == std::string::npos))
      flags.insert(word);
  }
  std::string text;
  for (const std::string &flag : flags)
    text += flag + "\n";
  return stableDigest(text);
}

/// For an entry whose file is compiled for its target, by its LLVM, and has no such loop.
Standing standingOfMissingLoop(const LockEntry &entry, const Builder &builder) {
  constexpr const char *changed = "the loop has changed, or is gone";
  if (hasFlagsOf(entry, builder))
    return {true, changed};
  if (builder.project().sharedSources.contains(fs::weakly_canonical(builder.root() / entry.loop.file)))
    return {false, "it may be for another program that compiles " + entry.loop.file};
  if (!entry.flags.empty())
    return {.reason = std::string(changed) + ", or it needs the other flags that it was tuned with",
            .isMissed = true};
  // The entry does not say how its file was compiled, and one compile need not have all the file's functions.
  if (builder.project().onlyListed && std::ranges::none_of(builder.loops(), [&](const auto &each) {
        return each.second.identity.function == entry.loop.function;
      }))
    return {.reason = "its function is gone, or needs other flags", .isMissed = true};
  return {true, changed};
}

} // namespace

Standing standingOf(const LockEntry &entry, const Builder &builder) {
  std::error_code ignored;
  const fs::path file = builder.root() / entry.loop.file;
  std::set<std::string> targets;
  std::string llvm = entry.llvm;
  const ListedLoop *same = nullptr;
  for (const auto &[mark, loop] : builder.loops()) {
    targets.insert(loop.target);
    llvm = loop.llvm;
    if (loop.identity.isMeantBy(entry.loop, loop.internal) && (!same || entry.isFor(loop.target)))
      same = &loop;
  }
  const auto forTarget = [&](const std::string &built) {
    return "it is for '" + entry.target + "', and this build is for '" + built + "'";
  };
  const auto forLlvm = [&](const std::string &built) {
    return "it was tuned with LLVM " + entry.llvm + ", and the build has " + built;
  };
  if (same)
    return {false, entry.isFor(same->target) ? forLlvm(same->llvm) : forTarget(same->target),
            !entry.isFor(same->target)};
  const bool isForTarget = targets.empty() || std::ranges::any_of(targets, [&](const std::string &each) {
                             return entry.isFor(each);
                           });
  // Another build may generate the file, in a folder of its own.
  if (!fs::exists(file, ignored) && !entry.loop.file.starts_with(cratePrefix))
    return {.stale = isForTarget || fs::exists(file.parent_path(), ignored),
            .reason = entry.loop.file + " is gone"};
  bool built = false;
  for (const Unit &unit : builder.project().units)
    if (builder.isFileOf(unit, entry.loop.file)) {
      if (!unit.stays.empty())
        return {entry.replacedCompiler() == unit.ownCompiler &&
                    (entry.flags.empty() || hasFlagsOf(entry, builder)),
                entry.loop.file + " stays with " + unit.ownCompiler + ": " + unit.stays};
      built = true;
    }
  if (!built)
    return {false, "this build does not compile " + entry.loop.file};
  // Another target's code may differ by its macros, and another LLVM's by how clang writes it.
  if (!isForTarget)
    return {false, forTarget(*targets.begin())};
  return llvm == entry.llvm ? standingOfMissingLoop(entry, builder) : Standing{false, forLlvm(llvm)};
}

std::string describeMissed(const LockEntry &entry, const Standing &standing) {
  return "the entry for " + labelOf(entry) + " stays, and does not apply here: " + standing.reason +
         "; delete it if no build needs it";
}

const LockEntry *staleEntryOf(const ListedLoop &loop, const Lock &lock, const Builder &builder) {
  const LockEntry *nearest = nullptr;
  int least = INT_MAX;
  for (const LockEntry &entry : lock) {
    const Words place = absl::StrSplit(entry.place, ':');
    if (int line = 0; entry.loop.function == loop.identity.function && entry.isFor(loop.target) &&
                      place.size() > 2 && place.back() == std::to_string(loop.column) &&
                      absl::SimpleAtoi(place[place.size() - 2], &line) && !builder.loopOf(entry) &&
                      std::abs(line - static_cast<int>(loop.line)) < least) {
      least = std::abs(line - static_cast<int>(loop.line));
      nearest = &entry;
    }
  }
  return nearest;
}

std::string flagsOf(const ListedLoop &loop, const Builder &builder) {
  for (std::size_t unit = 0; unit < builder.plain().size(); ++unit)
    if (lists(builder.plain()[unit].listing, loop.mark) && builder.fileInLock(unit) == loop.identity.file)
      return digestOfFlags(builder.project().units[unit], builder.root());
  return "";
}

bool hasFlagsOf(const LockEntry &entry, const Builder &builder) {
  return std::ranges::any_of(builder.project().units, [&](const Unit &unit) {
    return builder.isFileOf(unit, entry.loop.file) && digestOfFlags(unit, builder.root()) == entry.flags;
  });
}

Mark nestOf(const LockEntry &entry, const Builder &builder) {
  const ListedLoop *loop = builder.loopOf(entry);
  return loop ? nestOf(*loop, builder) : 0;
}

Mark nestOf(const ListedLoop &loop, const Builder &builder) {
  return loop.parent == 0 ? loop.mark : nestOf(builder.loops().at(loop.parent), builder);
}

} // namespace looptune
