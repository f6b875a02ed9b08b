#include "client/program/workspace.h"

#include "client/cc/notebook.h"
#include "client/cli/files.h"
#include "client/program/runs.h"

#include <absl/strings/str_join.h>

#include <array>
#include <fcntl.h>
#include <iostream>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace looptune {
namespace {

namespace fs = std::filesystem;

constexpr const char *programsName = "programs";
constexpr const char *workloadsName = "workloads";

} // namespace

Workspace::Workspace(const Invocation &invocation) {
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
  const std::vector<fs::path> states = findStates(build);
  commands = notedCommands(states);

  std::vector<fs::path> recorded;
  std::error_code ignored;
  for (const fs::path &state : states)
    for (const fs::directory_entry &entry : fs::directory_iterator(state / programsName, ignored))
      if (fs::exists(entry.path() / workloadsName) &&
          (invocation.name.empty() || entry.path().filename() == invocation.name))
        recorded.push_back(entry);
  fs::path folder = (states.empty() ? build / stateName : states[0]) / programsName /
                    (invocation.name.empty() ? "program" : invocation.name);
  if (recorded.size() == 1 && (!invocation.name.empty() || invocation.workload.empty()))
    folder = recorded[0];
  if (recorded.size() > 1 && !fs::exists(folder / workloadsName))
    choices = absl::StrJoin(recorded, ", ",
                            [](std::string *out, const fs::path &each) { *out += shortPath(each); });
  state_ = folder.parent_path().parent_path();
  copies = folder / "copies";
  workloads = folder / workloadsName;
}

Workspace::~Workspace() {
  if (claimed_ >= 0)
    close(claimed_);
}

void Workspace::claim() {
  createState(state_);
  claimed_ = open(state_.c_str(), O_RDONLY | O_CLOEXEC);
  if (flock(claimed_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    std::cerr << "looptune: waiting for another looptune in " << shortPath(state_) << "\n";
    flock(claimed_, LOCK_EX);
  }
  for (const CompilerCommand &command : commands)
    if (command.kind == CompilerCommand::Kind::Link)
      recoverBinary(command.output());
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
  // No depfile names a lock that was not there, and some builds have none. So the outputs are made to look
  // old.
  constexpr std::array<timespec, 2> longAgo{{{2, 0}, {2, 0}}};
  const auto age = [&](const fs::path &file) { utimensat(AT_FDCWD, file.c_str(), longAgo.data(), 0); };
  if (old.empty() && lock.empty())
    return;
  // Make may have deleted the objects that went into an archive.
  const Project project(commands, programsOf(commands));
  for (const Binary &binary : project.binaries)
    for (const auto &[word, input] : binary.inputs)
      age(input.archive);
  for (const Unit &unit : unitsOf(commands))
    age(unit.output);
}

} // namespace looptune
