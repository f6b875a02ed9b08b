// How a compiler laid out the types of one file, read from the DWARF of its object.
#pragma once

#include <filesystem>
#include <map>
#include <set>

namespace looptune {

struct Layouts {
  struct Named {
    /// As the compiler spells it.
    std::string name;
    /// The size, and the place, size and kind of each scalar. Several scopes may use one name.
    std::set<std::string> layouts;
  };

  /// Throws CommandError.
  static Layouts read(const std::filesystem::path &object);

  /// The types, enumerators and global variables, by a form of their names on which compilers agree.
  std::map<std::string, Named> named;
  /// Describes a type to which compilers give different meanings, although their DWARF for it is the same.
  std::string hazard;
};

/// Says how clang's types differ from those of the file's own compiler; empty if they do not.
std::string differenceBetween(const Layouts &own, const Layouts &clangs);

} // namespace looptune
