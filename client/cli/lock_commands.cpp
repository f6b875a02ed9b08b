// The commands that work on a lock, and run nothing.
#include "client/cli/commands.h"
#include "client/cli/workspace.h"
#include "client/display/phrases.h"
#include "client/program/tuning.h"
#include "passes/formats/lock_merge.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <iostream>

namespace looptune {
namespace {

/// Finds how the lock's files are compiled, or with `all` every file of the build. If the launcher has noted
/// no command, or flags are given, each file is compiled as `looptune tune` would compile it.
Project unitsFor(const Invocation &invocation, const Workspace &workspace, const Lock &lock, bool all) {
  std::vector<Unit> units = invocation.compile.flags ? std::vector<Unit>() : unitsOf(workspace.commands);
  std::set<fs::path> files;
  for (const LockEntry &entry : lock)
    files.insert(fs::weakly_canonical(workspace.root() / entry.loop.file));
  if (!all)
    std::erase_if(units, [&](const Unit &each) {
      return !files.contains(fs::weakly_canonical(each.compilation.file));
    });
  if (workspace.commands.empty() || invocation.compile.flags)
    for (const fs::path &file : files)
      if (fs::exists(file))
        units.push_back({Compilation::find(file, invocation.compile)});
  Project project{std::move(units)};
  workspace.requireOnDisk(project);
  return project;
}

Lock existingLock(const Workspace &workspace) {
  if (!fs::exists(workspace.lockFile))
    throw CommandError("there is no " + shortPath(workspace.lockFile) + "; `looptune tune` writes it");
  return readLock(workspace.lockFile);
}

/// The CPU that a target names, and its level of optimisation.
std::pair<std::string, std::string> cpuAndLevelOf(const std::string &target) {
  Words words = splitCommand(target);
  words.resize(3);
  return {words[1], words[2]};
}

/// Under -march=native, a machine with another CPU builds for another target, though nothing is wrong with
/// the lock.
class OtherCpus {
public:
  OtherCpus(const Builder &builder, fs::path folder) : builder_(builder), folder_(std::move(folder)) {}

  /// Whether the entry fits the source as its own CPU sees that. Nothing if more than the CPU keeps it from
  /// this build.
  std::optional<bool> fits(const LockEntry &entry, const Standing &standing) {
    const auto [cpu, level] = cpuAndLevelOf(entry.target);
    const fs::path file = builder_.root() / entry.loop.file;
    const auto isNativeUnit = [&](const Unit &unit) {
      return isSameFile(unit.compilation.file, file) && unit.compilation.isNative() &&
             unit.ownCompiler == entry.replacedCompiler() && unit.compilation.level() == level;
    };
    if (std::ranges::none_of(builder_.project().units, isNativeUnit))
      return std::nullopt;
    if (standing.fits)
      return true;
    // The source may choose its code by the CPU's macros.
    if (!builders_.contains(cpu)) {
      Project project = builder_.project();
      for (Unit &unit : project.units) {
        unit.compilation = unit.ownCompiler.empty() ? unit.compilation : unit.own;
        unit.compilation.aimAt(cpu);
      }
      builders_.emplace(cpu, Builder::start(std::move(project), builder_.root(), folder_));
    }
    return builders_.at(cpu).loopOf(entry) || standingOf(entry, builders_.at(cpu)).fits;
  }

private:
  const Builder &builder_;
  fs::path folder_;
  std::map<std::string, Builder> builders_;
};

/// git gives an empty file for a side that has no lock.
Lock lockIn(const std::string &file) {
  const std::string text = readFile(file);
  return text.empty() ? Lock() : parseLock(text, file);
}

} // namespace

ExitStatus checkLock(const Invocation &invocation) {
  const Workspace workspace = Workspace::open(invocation);
  const Lock lock = existingLock(workspace);
  const ScratchFolder scratch;
  const Builder builder =
      Builder::start(unitsFor(invocation, workspace, lock, false), workspace.root(), scratch.path());
  const std::map<Mark, std::string> withheld = Builder::withheldIn(builder.hinted(lock));
  OtherCpus otherCpus(builder, scratch.path());
  std::size_t applied = 0;
  std::size_t stale = 0;
  std::size_t fitting = 0;
  std::set<std::string> cpus;
  std::set<std::string> others;
  for (const LockEntry &entry : lock) {
    const ListedLoop *loop = builder.loopOf(entry);
    if (loop && !withheld.contains(loop->mark)) {
      ++applied;
      continue;
    }
    Standing standing = loop ? Standing{true, withheld.at(loop->mark)} : standingOf(entry, builder);
    const std::optional<bool> fits = standing.stale ? std::nullopt : otherCpus.fits(entry, standing);
    if (fits == false)
      standing = {true, "the loop has changed, or is gone"};
    if (standing.stale) {
      ++stale;
      std::cout << printable(entry.place + ": stale: " + standing.reason) << "\n";
    } else if (fits) {
      ++fitting;
      cpus.insert(cpuAndLevelOf(entry.target).first);
    } else {
      others.insert(standing.reason);
    }
  }
  std::string text =
      absl::StrCat(shortPath(workspace.lockFile), ": ", applied, " of ", lock.size(), " entries apply");
  if (fitting > 0)
    absl::StrAppend(&text, " on this machine; ", fitting, " fit the source, and are for another CPU (",
                    absl::StrJoin(cpus, ", "), ")");
  if (stale > 0)
    absl::StrAppend(&text, "; ", stale, " stale");
  if (!others.empty())
    absl::StrAppend(&text, "; ", lock.size() - applied - stale - fitting, " not checked (",
                    absl::StrJoin(others, "; "), ")");
  std::cout << printable(text) << "\n";
  const bool isOfUse = lock.empty() || applied > 0 || (fitting > 0 && !invocation.mustApply);
  return stale == 0 && isOfUse ? ExitStatus::Answered : ExitStatus::Failed;
}

ExitStatus applyLock(const Invocation &invocation) {
  const Workspace workspace = Workspace::open(invocation);
  Lock lock = existingLock(workspace);
  const ScratchFolder scratch;
  const PragmaOutcome outcome = turnIntoPragmas(unitsFor(invocation, workspace, lock, true), workspace.root(),
                                                scratch.path(), invocation.diff, true, lock);
  workspace.saveLock(lock);
  std::cout << outcome.patch;
  std::ostream &out = invocation.diff ? std::cerr : std::cout;
  for (const v1::SourceEdit &edit : outcome.edits)
    out << printable(describeEdit(edit)) << "\n";
  if (outcome.edits.empty())
    out << "no entry of " << shortPath(workspace.lockFile) << " is for this build\n";
  return outcome.complete ? ExitStatus::Answered : ExitStatus::Failed;
}

ExitStatus mergeLockFiles(const Invocation &invocation) {
  std::vector<Lock> locks;
  std::ranges::transform(invocation.files, std::back_inserter(locks), lockIn);
  Words conflicts;
  const std::string text = formatLock(
      mergeLocks(invocation.base.empty() ? Lock() : lockIn(invocation.base), locks, {}, &conflicts));
  if (invocation.output.empty())
    std::cout << text;
  else
    writeOutput(invocation.output, text);
  for (const std::string &place : conflicts)
    std::cerr << printable("looptune: conflict: " + place +
                           ": two locks tuned its function for one CPU; the first one's hints stand")
              << "\n";
  return conflicts.empty() ? ExitStatus::Answered : ExitStatus::Failed;
}

} // namespace looptune
