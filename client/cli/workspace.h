#pragma once

#include "client/cli/commands.h"
#include "client/program/build/project.h"
#include "passes/formats/lock.h"

namespace looptune {

/// The lock, the noted commands and the folders that a command on a whole program uses. Throws CommandError.
class Workspace {
public:
  static Workspace open(const Invocation &invocation);

  std::filesystem::path lockFile;
  std::vector<CompilerCommand> commands;
  /// The folders for the copies of the program and for the recorded workloads.
  std::filesystem::path copies;
  std::filesystem::path workloads;
  /// Lists the programs' folders for a message, if several have workloads and none was named.
  std::string choices;

  [[nodiscard]] std::filesystem::path root() const { return lockFile.parent_path(); }
  /// Waits until no other looptune command works on this build, since each swaps the same binaries.
  void claim();
  /// Refuses a project whose files were made again in a way that the launcher did not note.
  void requireOnDisk(const Project &project) const;
  /// Leaves the file untouched if its text would be the same.
  void saveLock(const Lock &lock) const;

private:
  void locate(const Invocation &invocation);

  std::vector<std::filesystem::path> states_;
  std::filesystem::path state_;
  Descriptor claimed_;
};

} // namespace looptune
