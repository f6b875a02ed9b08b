#include "client/cli/workspace.h"

#include "client/cc/command_log.h"
#include "client/cc/depfiles.h"
#include "client/cc/products.h"
#include "client/cc/rustc_launcher.h"
#include "client/program/build/builder.h"
#include "client/toolchain/rustc_flags.h"

#include <absl/strings/str_join.h>

#include <fcntl.h>
#include <iostream>
#include <sys/file.h>

namespace looptune {
namespace {

constexpr const char *programsName = "programs";
constexpr const char *workloadsName = "workloads";

/// Names the compiler that left its version in the file, as in " by GCC: (Debian 12.2.0-14) 12.2.0", if any.
std::string makerOf(const fs::path &file) {
  const std::string bytes = readFile(file);
  // GCC comes last, since the start-up files put its name into every program.
  for (const char *name : {"clang version ", "flang version ", "GCC: ("})
    if (const std::size_t at = bytes.find(name); at != std::string::npos)
      return " by " + bytes.substr(at, std::min<std::size_t>(bytes.find('\0', at) - at, 60));
  return "";
}

} // namespace

Workspace Workspace::open(const Invocation &invocation) {
  Workspace workspace;
  workspace.locate(invocation);
  return workspace;
}

Workspace Workspace::openRecorded(const Invocation &invocation) {
  Workspace workspace = open(invocation);
  if (!workspace.choices_.empty())
    throw CommandError("several programs have workloads (" + workspace.choices_ +
                           "); choose with --name or -p",
                       ExitStatus::Usage);
  if (!fs::exists(workspace.workloads))
    throw CommandError(
        "no workload is recorded; run `looptune record -- COMMAND`, or name a FILE to `looptune tune`",
        ExitStatus::Usage);
  return workspace;
}

Workspace Workspace::openFor(Invocation invocation, const fs::path &source) {
  const fs::path here = fs::current_path();
  const fs::path folder = fs::weakly_canonical(source).parent_path();
  const bool isBelow = *folder.lexically_relative(here).begin() != "..";
  if (invocation.lock.empty())
    invocation.lock =
        findLock(folder).value_or(findLock(here).value_or((isBelow ? here : folder) / lockName));
  // -p may name a compile_commands.json here.
  if (!invocation.compile.database.empty() && !fs::is_directory(invocation.compile.database))
    invocation.compile.database = invocation.compile.database.parent_path();
  return open(invocation);
}

void Workspace::locate(const Invocation &invocation) {
  const fs::path here = fs::current_path();
  const fs::path build = fs::weakly_canonical(here / invocation.compile.database);
  if (!fs::is_directory(build))
    throw CommandError("-p " + invocation.compile.database.string() + " is not a folder");
  lockFile = invocation.lock.empty() ? findLock(here).value_or(here / lockName)
                                     : fs::weakly_canonical(here / invocation.lock);
  if (!fs::is_directory(root()))
    throw CommandError("the lock's folder, " + shortPath(root()) + ", does not exist");
  if (invocation.name.find('/') != std::string::npos || invocation.name.starts_with('.'))
    throw CommandError("--name must have no slash, and not start with a dot", ExitStatus::Usage);
  states_ = findStates(build);
  commands = notedCommands(states_);

  std::vector<fs::path> recorded;
  std::error_code ignored;
  for (const fs::path &state : states_)
    for (const fs::directory_entry &entry : fs::directory_iterator(state / programsName, ignored))
      if (fs::exists(entry.path() / workloadsName) &&
          (invocation.name.empty() || entry.path().filename() == invocation.name))
        recorded.push_back(entry);
  fs::path folder = (states_.empty() ? build / stateName : states_[0]) / programsName /
                    (invocation.name.empty() ? "program" : invocation.name);
  if (recorded.size() == 1 && (!invocation.name.empty() || invocation.workload.empty()))
    folder = recorded[0];
  if (recorded.size() > 1 && !fs::exists(folder / workloadsName))
    choices_ = absl::StrJoin(recorded, ", ",
                             [](std::string *out, const fs::path &each) { *out += shortPath(each); });
  state_ = folder.parent_path().parent_path();
  copies = folder / "copies";
  workloads = folder / workloadsName;
}

void Workspace::claim() {
  createState(state_);
  claimed_ = openFile(state_, O_RDONLY);
  if (flock(claimed_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    std::cerr << "looptune: waiting for another looptune in " << shortPath(state_) << "\n";
    flock(claimed_.get(), LOCK_EX);
  }
}

Descriptor Workspace::holdLock() const {
  // The lock file is replaced when it is written, so its folder is what is locked.
  Descriptor folder = openFile(root(), O_RDONLY);
  flock(folder.get(), LOCK_EX);
  return folder;
}

void Workspace::requireOnDisk(const Project &project) const {
  std::set<fs::path> files;
  for (const Unit &unit : project.units)
    files.insert(unit.output);
  for (const Binary &binary : project.binaries)
    files.insert(binary.link.output());
  for (const fs::path &file : files)
    if (isRemade(states_, file))
      throw CommandError(shortPath(file) + " was last built" + makerOf(file) +
                         ", and not through `looptune cc`, so it has no hints; rebuild it that way");
}

void Workspace::saveLock(const Lock &lock) const {
  const std::string text = formatLock(lock);
  const Lock old = readLock(lockFile);
  if (!fs::exists(lockFile))
    writeAtomically(lockFile, text);
  else if (formatLock(old) != text)
    replaceFile(lockFile, readFile(lockFile), text);
  else
    return;
  // The next build must apply the new lock. But no depfile names a lock that did not exist, and some builds
  // have no depfiles, so the outputs are made to look old.
  if (old.empty() && lock.empty())
    return;
  for (const fs::path &state : states_)
    fs::remove(state / noLockName);
  // Make may have deleted the objects that went into an archive.
  const Project project = Project::of(commands, programsOf(commands));
  for (const Binary &binary : project.binaries)
    for (const auto &[word, input] : binary.inputs)
      if (input.archive.extension() != ".rlib")
        backdate(input.archive);
  for (const CompilerCommand &command : commands)
    if (!command.sources.empty() && !isRustc(command.words[0]))
      std::ranges::for_each(targetsOf(command), backdate);
}

} // namespace looptune
