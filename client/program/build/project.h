// How a whole program is tuned. The launcher's notes give a Project, of which a Builder makes plain,
// recording and hinted copies. A workload runs on a copy, in a private view of the files (runs.h). `record`
// samples the plain copy, and has the recording copy save calls of the hot nests (recordings.h). `tune` has
// the daemon replay those calls (nominations.cpp), times the nominees in the real program (validation.h), and
// writes the lock (tuning.h).
#pragma once

#include "client/toolchain/compilation.h"
#include "client/toolchain/compiler_command.h"

#include <map>
#include <set>

namespace looptune {

/// One compile of one source file.
struct Unit {
  Compilation compilation;
  /// What the build makes of it: an object, or the program if it compiles and links at once.
  std::filesystem::path output;

  // A Builder sets the rest, if the build's compiler takes no hints. `compilation` is then clang's, unless
  // the file stays.
  /// That compiler's identity, and how it compiles the file.
  std::string ownCompiler;
  Compilation own;
  /// Why the file cannot be handed over.
  std::string stays;
  /// For a crate, the file that clang compiles in place of the source.
  std::filesystem::path bitcode;
};

/// An executable or a shared library.
struct Binary {
  struct Member {
    std::optional<std::size_t> unit;
    /// The object's bytes, if no unit compiles it.
    std::string bytes;
  };
  /// A source, an object, or a static library with at least one unit in it.
  struct Input {
    std::vector<Member> members;
    /// The path of the static library, or empty if the input is not one.
    std::filesystem::path archive;
  };

  CompilerCommand link;
  /// The inputs that hold units, by their index in the link command's words.
  std::map<std::size_t, Input> inputs;

  /// The link's output, and the hard links to it in its folder or the one above, as cargo makes them.
  [[nodiscard]] std::set<std::filesystem::path> places() const;
};

/// What a build makes, and how.
struct Project {
  /// The programs `wanted` and all shared libraries, with their units. `commands` has the latest first.
  static Project of(const std::vector<CompilerCommand> &commands,
                    const std::set<std::filesystem::path> &wanted);

  std::vector<Unit> units;
  std::vector<Binary> binaries;
  /// The sources that the build also compiles for other programs.
  std::set<std::filesystem::path> sharedSources;
  /// A launcher such as srun may start its executables.
  bool hasRanks = false;
  /// Its objects are compiled only to list the loops and to see which hints are withheld, and have no code.
  bool onlyListed = false;
  /// Its compilers are known to take hints, and need not be asked for their version.
  bool takesHints = false;
};

/// The units whose sources still exist. Of the commands with the same output, only the latest counts.
std::vector<Unit> unitsOf(const std::vector<CompilerCommand> &commands);
/// The executables that the commands link and that still exist.
std::set<std::filesystem::path> programsOf(const std::vector<CompilerCommand> &commands);

} // namespace looptune
