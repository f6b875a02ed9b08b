#pragma once

#include "client/program/build/project.h"
#include "passes/formats/listing.h"
#include "support/command_error.h"

namespace looptune {

/// One version of a project: for each of its binaries, the file that can stand in for it.
using Build = std::map<std::filesystem::path, std::filesystem::path>;

/// Thrown when the compiler crashes, as some hints make LLVM do.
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
  /// One object for each of the project's units.
  using Objects = std::vector<Object>;

  /// Compiles the plain objects. A lock's paths are relative to `root`.
  static Builder start(Project project, const std::filesystem::path &root,
                       const std::filesystem::path &folder);

  [[nodiscard]] const Project &project() const { return project_; }
  [[nodiscard]] const std::filesystem::path &root() const { return root_; }
  [[nodiscard]] const std::filesystem::path &folder() const { return folder_; }
  [[nodiscard]] std::string fileInLock(std::size_t unit) const {
    return nameInLock(project().units[unit].compilation, root_);
  }
  /// Whether this is the file that a lock names so.
  [[nodiscard]] bool isFileOf(const Unit &unit, const std::string &name) const;
  /// Each file that can be handed over to clang is, since only clang's objects have marks.
  [[nodiscard]] const Objects &plain() const { return plain_; }
  [[nodiscard]] bool hasOtherCompiler() const;
  /// Whether there is one, and it is rustc.
  [[nodiscard]] bool handsOverOnlyCrates() const;
  /// These objects, but with the build's own for each unit of another compiler. Those that are `handedOver`
  /// get the functions that the lock names from clang. Throws HandOverRefused.
  [[nodiscard]] Objects mixed(Objects objects, const std::set<std::size_t> &handedOver, const Lock &lock = {},
                              const std::set<Mark> &restricted = {}) const;
  /// The source file of each function in a file that stays with another compiler.
  [[nodiscard]] const std::map<std::string, std::string> &unmarkedFunctions() const { return unmarked_; }
  /// Compiles with the lock's hints. The `restricted` loops get `restrict` on the parameters that can take
  /// it.
  [[nodiscard]] Objects hinted(const Lock &lock, const std::set<Mark> &restricted = {}) const;
  /// Compiles a switching copy, whose arms the lock gives. It must be linked with the runtime.
  [[nodiscard]] Objects switching(const Lock &lock) const;
  /// For each loop whose hint the plugin did not apply in these objects, the reason.
  static std::map<Mark, std::string> withheldIn(const Objects &objects);
  /// The reasons of withheldIn, and also those for loops whose hint was left off only some of their copies.
  static std::map<Mark, std::string> limitedIn(const Objects &objects);
  [[nodiscard]] Objects recording(const RecordingPlan &plan) const;
  /// Where a unit writes its functions for other files' nests, if a plan's lenders name that file.
  static std::filesystem::path lentFile(const RecordingPlan &plan, std::size_t unit);
  [[nodiscard]] Build link(const Objects &objects, bool withRuntime = false) const;

  /// The project's loops, each once.
  [[nodiscard]] const std::map<Mark, ListedLoop> &loops() const { return loops_; }
  /// The loop that an entry is for, if it would be applied in this build.
  [[nodiscard]] const ListedLoop *loopOf(const LockEntry &entry) const;
  /// A digest that changes whenever the program's code may have changed.
  [[nodiscard]] std::string stamp() const;
  /// Whether all that the plain objects were compiled from is still as it was.
  [[nodiscard]] bool isUpToDate() const;

  /// Deletes all that this builder made, except the plain objects.
  void tidy() const;

private:
  struct Job {
    std::size_t unit;
    Lock lock;
    const RecordingPlan *plan = nullptr;
    /// More options for the plugin.
    Words options;
  };

  Builder(Project project, std::filesystem::path root, std::filesystem::path folder)
      : project_(std::move(project)), root_(std::move(root)), folder_(std::move(folder)) {}
  void compilePlain();
  [[nodiscard]] Job jobFor(std::size_t unit, const Lock &lock, const std::set<Mark> &restricted) const;
  [[nodiscard]] std::filesystem::path spliced(const Job &job) const;
  void compileBothWays(std::size_t unit);
  void compileCrateBothWays(std::size_t unit);
  [[nodiscard]] std::filesystem::path ownObject(const Unit &unit) const;
  [[nodiscard]] Objects compile(const std::vector<Job> &jobs, Objects objects) const;
  [[nodiscard]] Object compile(const Job &job) const;
  [[nodiscard]] std::filesystem::path link(const Binary &binary, const Objects &objects,
                                           bool withRuntime) const;
  [[nodiscard]] std::filesystem::path archive(const Binary::Input &input, const Objects &objects,
                                              const std::filesystem::path &stem) const;

  Project project_;
  std::filesystem::path root_;
  std::filesystem::path folder_;
  Objects plain_;
  /// By unit, the objects of another compiler.
  std::vector<std::filesystem::path> own_;
  std::map<std::string, std::string> unmarked_;
  std::map<Mark, ListedLoop> loops_;
  std::multimap<std::string, Mark> byCode_;
  mutable std::set<std::filesystem::path> linked_;
};

} // namespace looptune
