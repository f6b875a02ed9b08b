// rustc deletes a program's objects once it has linked them, so looptune stands in for its linker.
#pragma once

#include "support/process.h"

namespace looptune {

/// What the launcher tells the stand-in.
struct CrateLink {
  /// The user's own; empty for the default.
  std::string linker;
  std::filesystem::path state;
  /// In the note of the link, this stands for the crate's objects. It never exists, but its folder keeps
  /// rustc's other temporary files.
  std::filesystem::path object;
  /// The command that compiles the crate's bitcode, without its files; empty if rustc makes objects.
  Words clang;
};

/// Makes a program in the folder for rustc to run as its linker, and returns its path.
std::filesystem::path standInForLinker(const CrateLink &link, const std::filesystem::path &folder);
/// Whether this process was started by such a path.
bool isLinkerStandIn(const std::filesystem::path &program);
/// Does the stand-in's work, and returns the exit status. `typed` starts with its path.
int linkCrate(Words typed);
/// What the plugin said in the stand-in of this folder. rustc hides all that a linker prints.
std::string notesOfLink(const std::filesystem::path &folder);

/// Makes one object of a crate's files of bitcode, which may take the place of one of them. Returns the
/// plugin's notes. Throws CommandError.
std::string compileBitcode(Words clang, const Words &files, const std::filesystem::path &object);

} // namespace looptune
