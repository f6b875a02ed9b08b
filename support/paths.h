// Paths as text: where they lie, and finding them in a command or a script.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace looptune {

/// Whether `path` is `folder` or lies below it. Both must be absolute and normal.
bool isWithin(const std::filesystem::path &path, const std::filesystem::path &folder);

/// The path with its symbolic links resolved, as far as it exists and can be examined.
std::filesystem::path resolved(const std::filesystem::path &path);

using PathMapping = std::function<std::optional<std::filesystem::path>(const std::filesystem::path &)>;

/// Replaces the absolute paths in a word or a script that `mapping` has an answer for. A path may follow an
/// option, as in -I/usr/include, and may have spaces.
std::string mapPathsIn(std::string_view text, const PathMapping &mapping);

/// Leads the paths of a checkout that was copied or moved to its present place.
class Relocation {
public:
  /// From where a folder was and where it is. The folder around it is the checkout, or a part of that.
  static Relocation between(std::filesystem::path was, std::filesystem::path is);

  [[nodiscard]] std::string operator()(const std::string &text) const;

private:
  /// The two paths without the tail that they share. What lies below may have moved along.
  std::filesystem::path from_;
  std::filesystem::path to_;
  /// What lies below this folder surely has.
  std::filesystem::path moved_;
};

} // namespace looptune
