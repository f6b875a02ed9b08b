#pragma once

#include "client/program/view/layout.h"

#include <set>

namespace looptune {

/// The folder that holds a layout's entries, each at its own absolute path below it. It takes all that a run
/// writes: as the overlays' upper folders, or as the scratch copy itself. Throws std::exception.
class Mirror {
public:
  explicit Mirror(fs::path root = {}) : root_(std::move(root)) {}

  /// Makes the folder hold the layout and nothing else. What is still as it was made stays.
  void restore(const Layout &layout);
  /// The paths that were written, made or removed since then.
  [[nodiscard]] std::set<fs::path> changes() const;

  [[nodiscard]] const fs::path &root() const { return root_; }
  [[nodiscard]] fs::path placeOf(const fs::path &path) const { return root_.native() + path.native(); }

private:
  struct Made {
    Entry entry;
    std::string version;
  };

  void prune(const fs::path &folder, const Layout &layout, std::map<std::string, Made> &kept) const;
  void make(const fs::path &path, const Entry &entry, const Layout &layout) const;
  [[nodiscard]] std::string versionOf(const fs::path &path) const;

  fs::path root_;
  std::map<std::string, Made> made_;
};

/// Copies a file with its permissions and modification time. False if it has gone or may not be read.
bool copyWithTime(const fs::path &from, const fs::path &to);
/// Removes a file or a folder, even if that has lost its permissions.
void removeByForce(const fs::path &path);

} // namespace looptune
