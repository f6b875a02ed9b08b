#pragma once

#include "client/cli/commands.h"
#include "client/program/project.h"
#include "passes/hint/lock.h"

namespace looptune {

/// Where a command on a whole program finds things. Throws CommandError.
class Workspace {
public:
  explicit Workspace(const Invocation &invocation);
  Workspace(const Workspace &) = delete;
  Workspace &operator=(const Workspace &) = delete;
  ~Workspace();

  std::filesystem::path lockFile;
  std::vector<CompilerCommand> commands;
  /// For the copies of the program, and for the workloads.
  std::filesystem::path copies;
  std::filesystem::path workloads;
  /// If several programs have workloads and none was named: their folders, in words.
  std::string choices;

  [[nodiscard]] std::filesystem::path root() const { return lockFile.parent_path(); }
  /// Waits for any other command on this build, since they swap the same binaries.
  void claim();
  /// Refuses a project whose files were made again in a way that the launcher did not note.
  void requireOnDisk(const Project &project) const;
  /// Leaves the file untouched if its text would be the same.
  void saveLock(const Lock &lock) const;

private:
  std::vector<std::filesystem::path> states_;
  std::filesystem::path state_;
  int claimed_ = -1;
};

} // namespace looptune
