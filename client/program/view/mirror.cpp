#include "client/program/view/mirror.h"

#include "support/command_error.h"

#include <absl/strings/str_cat.h>
#include <climits>

#include <cstring>
#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/xattr.h>

namespace looptune {
namespace {

using Kind = Entry::Kind;

/// An overlay shows nothing of the lower folder through an upper one that has this attribute.
constexpr const char *opaque = "user.overlay.opaque";

bool isOpaque(const fs::path &folder) {
  return lgetxattr(folder.c_str(), opaque, nullptr, 0) > 0;
}

bool isFolder(const fs::path &path) {
  std::error_code ignored;
  return fs::is_directory(fs::symlink_status(path, ignored));
}

void takeAfter(const fs::path &real, const fs::path &place, fs::perms more) {
  std::error_code error;
  if (const fs::file_time_type time = fs::last_write_time(real, error); !error) {
    fs::last_write_time(place, time, error);
    fs::permissions(place, fs::status(real, error).permissions() | more, error);
  }
}

} // namespace

bool copyWithTime(const fs::path &from, const fs::path &to) {
  const Descriptor source(open(from.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (source.get() < 0)
    return false;
  const Descriptor target = openFile(to, O_WRONLY | O_CREAT | O_TRUNC);
  // Some file systems can share the bytes. fs::copy_file does not try that, and hides why it fails.
  for (ssize_t sent = ioctl(target.get(), FICLONE, source.get()); sent != 0;)
    if (sent = sendfile(target.get(), source.get(), nullptr, INT_MAX); sent < 0)
      throw CommandError("cannot copy " + shortPath(from) + " for the workload: " + std::strerror(errno));
  takeAfter(from, to, fs::perms::owner_read);
  return true;
}

void removeByForce(const fs::path &path) {
  std::error_code ignored;
  if (isFolder(path)) {
    fs::permissions(path, fs::perms::owner_all, ignored);
    for (const fs::path &child : childrenOf(path))
      removeByForce(child);
  }
  fs::remove(path, ignored);
}

std::string Mirror::versionOf(const fs::path &path) const {
  struct stat status{};
  if (lstat(placeOf(path).c_str(), &status) != 0)
    return "";
  if (S_ISDIR(status.st_mode))
    return absl::StrCat(status.st_mode, isOpaque(placeOf(path)) ? " opaque" : "");
  return absl::StrCat(status.st_ino, " ", status.st_size, " ", status.st_mtim.tv_sec, ".",
                      status.st_mtim.tv_nsec, " ", status.st_ctim.tv_sec, ".", status.st_ctim.tv_nsec);
}

void Mirror::prune(const fs::path &folder, const Layout &layout, std::map<std::string, Made> &kept) const {
  for (const fs::path &place : childrenOf(placeOf(folder))) {
    const fs::path path = folder / place.filename();
    const auto made = made_.find(path);
    const Entry *wanted = layout.find(path);
    if (made == made_.end() || !wanted || made->second.entry != *wanted ||
        made->second.version != versionOf(path)) {
      removeByForce(place);
      continue;
    }
    kept.insert(*made);
    if (isFolder(place))
      prune(path, layout, kept);
  }
}

void Mirror::make(const fs::path &path, const Entry &entry, const Layout &layout) const {
  const fs::path place = placeOf(path);
  std::error_code ignored;
  switch (entry.kind) {
  case Kind::Folder:
  case Kind::WholeFolder:
  case Kind::Overlay:
    fs::create_directory(place);
    takeAfter(path, place, fs::perms::owner_all);
    if (entry.kind == Kind::WholeFolder && layout.hasMounts())
      lsetxattr(place.c_str(), opaque, "y", 1, 0);
    break;
  case Kind::Real:
  case Kind::ReadOnly:
    // With mounts, this is only the mount point.
    if (!layout.hasMounts())
      fs::create_symlink(path, place);
    else if (isFolder(path))
      fs::create_directory(place);
    else
      writeFile(place, "");
    break;
  case Kind::Copy:
    copyWithTime(entry.text, place);
    break;
  case Kind::Text:
    writeFile(place, entry.text);
    takeAfter(path, place, fs::perms::owner_read);
    break;
  case Kind::Link:
    fs::create_symlink(entry.text, place);
    break;
  case Kind::Absent:
    // A character device with the number 0 is an overlay's whiteout.
    if (layout.showsThrough(path) && fs::exists(fs::symlink_status(path, ignored)))
      mknod(place.c_str(), S_IFCHR, 0);
    break;
  }
}

void Mirror::restore(const Layout &layout) {
  std::map<std::string, Made> kept;
  prune("/", layout, kept);
  made_ = std::move(kept);
  for (const auto &[path, entry] : layout.entries())
    if (!made_.contains(path)) {
      make(path, entry, layout);
      made_[path] = {entry, versionOf(path)};
    }
}

std::set<fs::path> Mirror::changes() const {
  std::set<fs::path> changed;
  for (const auto &[path, made] : made_)
    if (made.version != versionOf(path))
      changed.insert(path);
  for (std::vector<fs::path> folders{"/"}; !folders.empty();) {
    const fs::path folder = folders.back();
    folders.pop_back();
    for (const fs::path &place : childrenOf(placeOf(folder))) {
      const fs::path path = folder / place.filename();
      // An overlay also copies up the folders that lead to a file that is written.
      if (!made_.contains(path) && !(isFolder(place) && isFolder(path) && !isOpaque(place)))
        changed.insert(path);
      if (isFolder(place))
        folders.push_back(path);
    }
  }
  return changed;
}

} // namespace looptune
