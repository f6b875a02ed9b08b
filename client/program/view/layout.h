#pragma once

#include "support/files.h"

#include <map>
#include <vector>

namespace looptune {

/// What a private view has at one path, in place of what is really there.
struct Entry {
  enum class Kind : std::uint8_t {
    /// A folder that shows the real one's files, unless they have entries of their own.
    Folder,
    /// A folder that holds nothing but its entries.
    WholeFolder,
    /// A Folder on which an overlay is mounted.
    Overlay,
    /// The real thing, as for a device, a socket or a pipe.
    Real,
    ReadOnly,
    Copy,
    /// A file with `text`, and the permissions and time of the real one if there is one.
    Text,
    /// A symbolic link to `text`.
    Link,
    Absent
  };

  Kind kind = Kind::Absent;
  /// For a Copy, the file that is copied.
  std::string text;

  [[nodiscard]] bool isFolder() const { return kind <= Kind::Overlay; }
  bool operator==(const Entry &) const = default;
};

/// Entries by their absolute path. A folder sorts before what is in it.
using Entries = std::map<std::string, Entry>;

/// The entries of a view, each with the folders that lead to it.
class Layout {
public:
  /// Without mounts, a folder can only show the real one's files through links.
  explicit Layout(bool hasMounts = false) : hasMounts_(hasMounts) {}

  /// Replaces what is at the path and below it.
  void put(const fs::path &path, Entry entry);
  /// Gives the path an entry that is a folder, unless it has one.
  void open(const fs::path &folder);
  /// Makes the folder a WholeFolder, and keeps its entries.
  void close(const fs::path &folder);

  [[nodiscard]] bool hasMounts() const { return hasMounts_; }
  [[nodiscard]] const Entries &entries() const { return entries_; }
  [[nodiscard]] const Entry *find(const fs::path &path) const;
  /// Whether an overlay would show the real file at this path, if it had no entry.
  [[nodiscard]] bool showsThrough(const fs::path &path) const;

private:
  bool hasMounts_;
  Entries entries_;
};

/// The paths in a folder; none if it cannot be read.
std::vector<fs::path> childrenOf(const fs::path &folder);

} // namespace looptune
