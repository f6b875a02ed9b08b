// The commands that work on a lock, and run nothing.
#include "client/cli/commands.h"
#include "client/cli/lock_check.h"
#include "client/cli/workspace.h"
#include "client/display/phrases.h"
#include "client/program/tuning.h"
#include "passes/formats/lock_merge.h"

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
      return !files.contains(
          fs::weakly_canonical(workspace.root() / nameInLock(each.compilation, workspace.root())));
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
  return passesCheck(invocation, workspace, lock, builder, scratch.path()) ? ExitStatus::Answered
                                                                           : ExitStatus::Failed;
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
  for (const std::string &note : outcome.notes)
    out << printable("note: " + note) << "\n";
  if (outcome.edits.empty())
    out << "no entry of " << shortPath(workspace.lockFile) << " is for this build\n";
  return outcome.complete ? ExitStatus::Answered : ExitStatus::Failed;
}

ExitStatus mergeLockFiles(const Invocation &invocation) {
  std::vector<Lock> locks;
  std::ranges::transform(invocation.files, std::back_inserter(locks), lockIn);
  Words conflicts;
  const Lock merged =
      mergeLocks(invocation.base.empty() ? Lock() : lockIn(invocation.base), locks, {}, &conflicts);
  const std::string text = formatLock(merged);
  if (invocation.output.empty())
    std::cout << text;
  else
    writeOutput(invocation.output, text);
  for (std::size_t index = 0; index < locks.size(); ++index)
    for (const std::string &loss : describeLosses(locks[index], merged))
      std::cerr << printable("looptune: note: " + invocation.files[index] + ": " + loss) << "\n";
  for (const std::string &conflict : conflicts)
    std::cerr << printable("looptune: conflict: " + conflict) << "\n";
  return conflicts.empty() ? ExitStatus::Answered : ExitStatus::Failed;
}

} // namespace looptune
