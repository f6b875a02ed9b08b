#pragma once

#include <filesystem>
#include <vector>

namespace looptune {

struct ArchiveMember {
  /// Without a folder.
  std::string name;
  std::string bytes;
};

/// The objects of a GNU archive, thin or not, in order. None for any other file. `ar` itself cannot get at
/// members that share a name, as those of a CMake library may.
std::vector<ArchiveMember> readArchive(const std::filesystem::path &file);

} // namespace looptune
