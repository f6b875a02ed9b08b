#pragma once

#include "client/cli/exit.h"
#include "client/program/project.h"
#include "passes/hint/listing.h"

namespace looptune {

/// One version of a project: for each of its binaries, the file that can stand in for it.
using Build = std::map<std::filesystem::path, std::filesystem::path>;

/// Some hints make LLVM crash.
class CompilerCrash : public CommandError {
public:
  CompilerCrash(const std::string &message, std::string file)
      : CommandError(message), file(std::move(file)) {}

  std::string file;
};

/// Builds marked copies of a project in a folder of its own, and compiles no file twice in the same way.
/// Throws CommandError with the compiler's message.
class Builder {
public:
  struct Object {
    std::filesystem::path file;
    Listing listing;
  };
  /// By unit.
  using Objects = std::vector<Object>;

  /// Compiles the plain objects. A lock's paths are relative to `root`.
  Builder(const Project &project, std::filesystem::path root, std::filesystem::path folder);

  [[nodiscard]] const Project &project() const { return project_; }
  [[nodiscard]] const std::filesystem::path &root() const { return root_; }
  [[nodiscard]] const Objects &plain() const { return plain_; }
  /// The loops that are `restricted` are compiled as if their restrictable parameters were.
  [[nodiscard]] Objects hinted(const Lock &lock, const std::set<Mark> &restricted = {}) const;
  /// Why the plugin held hints back from hinted objects.
  static std::map<Mark, std::string> withheldIn(const Objects &objects);
  /// The same, and also why it left only some copies of a loop without their hint.
  static std::map<Mark, std::string> limitedIn(const Objects &objects);
  [[nodiscard]] Objects recording(const RecordingPlan &plan) const;
  [[nodiscard]] Build link(const Objects &objects, bool withRuntime = false) const;

  /// The project's loops, each once.
  [[nodiscard]] const std::map<Mark, ListedLoop> &loops() const { return loops_; }
  /// The loop that an entry is for, if it would be applied in this build.
  [[nodiscard]] const ListedLoop *loopOf(const LockEntry &entry) const;
  /// Changes whenever the program's code may have.
  [[nodiscard]] std::string stamp() const;

  /// Deletes all that it made but the plain objects.
  void tidy() const;

private:
  struct Job {
    std::size_t unit;
    Lock lock;
    const RecordingPlan *plan = nullptr;
    /// More options for the plugin.
    Words options;
  };

  [[nodiscard]] Objects compile(const std::vector<Job> &jobs) const;
  [[nodiscard]] Object compile(const Job &job) const;
  [[nodiscard]] std::filesystem::path link(const Binary &binary, const Objects &objects,
                                           bool withRuntime) const;
  [[nodiscard]] std::filesystem::path archive(const Binary::Input &input, const Objects &objects,
                                              const std::filesystem::path &stem) const;

  const Project &project_;
  std::filesystem::path root_;
  std::filesystem::path folder_;
  Objects plain_;
  std::map<Mark, ListedLoop> loops_;
  std::multimap<std::string, Mark> byCode_;
  mutable std::set<std::filesystem::path> linked_;
};

/// The path of one of LLVM's programs.
std::string llvmTool(const char *name);

} // namespace looptune
