// The way of a whole program. The launcher's notes give a Project, from which a Builder makes copies: plain,
// recording and hinted. A workload runs on a copy (runs.h). `record` samples the plain copy and has the
// recording copy keep calls of the hot nests (recordings.h). `tune` has the daemon replay those
// (nominations.h), lets the real program judge the nominees (contest.h), and writes the lock (tuning.h).
#pragma once

#include "client/cc/compiler_command.h"
#include "client/cli/compilation.h"

#include <map>
#include <set>

namespace looptune {

/// One compile of one source file.
struct Unit {
  Compilation compilation;
  /// What the build makes of it: an object, or the program if it compiles and links at once.
  std::filesystem::path output;
};

/// An executable or a shared library.
struct Binary {
  struct Member {
    std::optional<std::size_t> unit;
    /// The object, if it is of no unit.
    std::string bytes;
  };
  /// A source, an object, or a static library with at least one unit in it.
  struct Input {
    std::vector<Member> members;
    /// Empty unless it is one.
    std::filesystem::path archive;
  };

  CompilerCommand link;
  /// By index into the link's words.
  std::map<std::size_t, Input> inputs;
};

/// What a build makes, and how.
struct Project {
  /// The programs `wanted` and all shared libraries, with their units. `commands` has the latest first.
  Project(const std::vector<CompilerCommand> &commands, const std::set<std::filesystem::path> &wanted);
  /// Units alone.
  explicit Project(std::vector<Unit> units) : units(std::move(units)) {}

  std::vector<Unit> units;
  std::vector<Binary> binaries;
  /// The sources that the build also compiles for other programs.
  std::set<std::filesystem::path> sharedSources;
};

/// Those whose sources are still there, and for each output the latest.
std::vector<Unit> unitsOf(const std::vector<CompilerCommand> &commands);
/// The executables that are there.
std::set<std::filesystem::path> programsOf(const std::vector<CompilerCommand> &commands);

} // namespace looptune
