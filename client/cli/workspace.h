#pragma once

#include "client/cli/commands.h"
#include "client/program/build/project.h"
#include "passes/formats/lock.h"

namespace looptune {

/// The lock, the noted commands and the folders that a command on a whole program uses. Throws CommandError.
class Workspace {
public:
  static Workspace open(const Invocation &invocation);
  /// For the one program that has workloads, or that is named.
  static Workspace openRecorded(const Invocation &invocation);
  /// For --write-lock. The lock is the one that `looptune cc` would find for the file.
  static Workspace openFor(Invocation invocation, const std::filesystem::path &source);

  std::filesystem::path lockFile;
  std::vector<CompilerCommand> commands;
  /// The folders for the copies of the program and for the recorded workloads.
  std::filesystem::path copies;
  std::filesystem::path workloads;

  [[nodiscard]] std::filesystem::path root() const { return lockFile.parent_path(); }
  /// Waits until no other looptune command works on this build, since they share its copies and recordings.
  void claim();
  /// Keeps other commands that tune one file from changing the lock, for as long as the result lives.
  [[nodiscard]] Descriptor holdLock() const;
  /// Refuses a project whose files were made again in a way that the launcher did not note.
  void requireOnDisk(const Project &project) const;
  /// Leaves the file untouched if its text would be the same.
  void saveLock(const Lock &lock) const;

private:
  void locate(const Invocation &invocation);

  std::vector<std::filesystem::path> states_;
  std::filesystem::path state_;
  /// Lists the programs' folders for a message, if several have workloads and none was named.
  std::string choices_;
  Descriptor claimed_;
};

} // namespace looptune
