#include "client/program/view/mounts.h"

#include "support/paths.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <fcntl.h>
#include <fstream>
#include <memory>
#include <mntent.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

namespace looptune {
namespace {

using Kind = Entry::Kind;

/// The type of the file system at each mount point.
using MountTable = std::map<fs::path, std::string>;

MountTable readMountTable() {
  MountTable mounts;
  const std::unique_ptr<FILE, int (*)(FILE *)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  while (const mntent *each = table ? getmntent(table.get()) : nullptr)
    mounts[each->mnt_dir] = each->mnt_type;
  return mounts;
}

Entry entryForFile(const fs::path &file) {
  // A larger file would take long to copy, and is most likely an input.
  constexpr std::uintmax_t mostBytes = 16 << 20;
  std::error_code error;
  if (fs::is_symlink(file, error))
    return {Kind::Link, fs::read_symlink(file, error)};
  if (!isRegularFile(file))
    return {Kind::Real};
  if (access(file.c_str(), W_OK) == 0 && fs::file_size(file, error) <= mostBytes)
    return {Kind::Copy, file};
  return {Kind::ReadOnly};
}

/// The kernel lets no user overlay a folder that has mounts below it, so such a folder is built anew.
void cover(const fs::path &path, const MountTable &mounts, Layout &layout) {
  std::error_code ignored;
  const auto below = mounts.upper_bound(path);
  const auto isBelow = [&](auto mount) { return mount != mounts.end() && isWithin(mount->first, path); };
  if (!fs::is_directory(fs::symlink_status(path, ignored))) {
    layout.put(path, entryForFile(path));
  } else if (isSystemFile(path) || (mounts.contains(path) && mounts.at(path) == "autofs")) {
    layout.put(path, {Kind::Real});
    for (auto each = below; isBelow(each); ++each)
      if (!isSystemFile(each->first) && !layout.find(each->first))
        cover(each->first, mounts, layout);
  } else if (path.has_relative_path() && !isBelow(below)) {
    const bool isReadOnly = access(path.c_str(), W_OK) != 0 && errno == EROFS;
    layout.put(path, {access(path.c_str(), X_OK) != 0 ? Kind::WholeFolder
                      : isReadOnly                    ? Kind::ReadOnly
                                                      : Kind::Overlay});
  } else {
    layout.open(path);
    for (const fs::path &child : childrenOf(path))
      cover(child, mounts, layout);
    // A folder that cannot be listed can still be passed through.
    for (auto each = below; isBelow(each); ++each)
      if (const fs::path child = path / *each->first.lexically_relative(path).begin();
          !layout.find(child) && fs::exists(child, ignored))
        cover(child, mounts, layout);
  }
}

bool writeSetting(const char *file, const std::string &text) {
  return write(Descriptor(open(file, O_WRONLY | O_CLOEXEC)).get(), text.data(), text.size()) > 0;
}

/// Root needs no user namespace, and in one would lose its rights to other users' files.
bool unshareMounts() {
  const std::string user = absl::StrCat(geteuid(), " ", geteuid(), " 1");
  const std::string group = absl::StrCat(getegid(), " ", getegid(), " 1");
  return (unshare(CLONE_NEWNS) == 0 ||
          (unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && writeSetting("/proc/self/setgroups", "deny") &&
           writeSetting("/proc/self/uid_map", user) && writeSetting("/proc/self/gid_map", group))) &&
         mount(nullptr, "/", nullptr, MS_REC | MS_SLAVE, nullptr) == 0;
}

bool bind(const fs::path &real, const fs::path &target) {
  return mount(real.c_str(), target.c_str(), nullptr, MS_BIND | MS_REC, nullptr) == 0;
}

/// What cannot be bound stays empty, which harms nothing.
bool bindReadOnly(const fs::path &real, const fs::path &target) {
  struct statvfs system{};
  statvfs(real.c_str(), &system);
  const unsigned long locked = system.f_flag & (ST_NOSUID | ST_NODEV | ST_NOEXEC);
  return !bind(real, target) ||
         mount(nullptr, target.c_str(), nullptr, MS_REMOUNT | MS_BIND | MS_RDONLY | locked, nullptr) == 0;
}

bool overlay(const fs::path &lower, const fs::path &upper, const fs::path &work, const fs::path &target) {
  mkdir(work.c_str(), S_IRWXU);
  // Descriptors name the folders, since a comma or a colon in a path would be taken for syntax.
  const auto hold = [](const fs::path &folder) {
    return Descriptor(open(folder.c_str(), O_PATH | O_CLOEXEC));
  };
  const std::array held{hold(lower), hold(upper), hold(work)};
  // Without `volatile`, each unmount would wait for the whole disk to be written.
  const std::string options =
      absl::StrCat("userxattr,volatile,index=off,lowerdir=/proc/self/fd/", held[0].get(),
                   ",upperdir=/proc/self/fd/", held[1].get(), ",workdir=/proc/self/fd/", held[2].get());
  const bool isMounted = mount("overlay", target.c_str(), "overlay", 0, options.c_str()) == 0;
  const int error = errno;
  // The kernel makes these with no permissions, so after a kill not even `rm -rf` could remove them.
  chmod((work / "work").c_str(), S_IRWXU);
  removeByForce(work / "work" / "incompat");
  errno = error;
  return isMounted && access(target.c_str(), W_OK) == 0;
}

} // namespace

bool isSystemFile(const fs::path &path) {
  return isWithin(path, "/proc") || isWithin(path, "/sys") ||
         (isWithin(path, "/dev") && !isWithin(path, "/dev/shm"));
}

Layout overlayEverything() {
  Layout layout(true);
  cover("/", readMountTable(), layout);
  // Nobody listens on the twin of a socket that an overlay shows.
  std::ifstream sockets("/proc/net/unix");
  std::error_code ignored;
  for (std::string line; std::getline(sockets, line);)
    if (const std::size_t at = line.find(" /"); at != std::string::npos)
      if (const fs::path file = resolved(line.substr(at + 1));
          fs::is_socket(file, ignored) && !isSystemFile(file))
        layout.put(file, {Kind::Real});
  return layout;
}

bool enterMounts(const Layout &layout, const Mirror &mirror, const fs::path &folder,
                 const std::set<fs::path> &needed) {
  const fs::path root = folder / "root";
  if (mkdir(root.c_str(), S_IRWXU) != 0 || !unshareMounts() || !bind(mirror.root(), root))
    return false;
  int overlays = 0;
  for (const auto &[name, entry] : layout.entries()) {
    const fs::path path = name;
    const fs::path target = root.native() + name;
    const auto touches = [&](const fs::path &each) { return isWithin(each, path) || isWithin(path, each); };
    if (entry.kind == Kind::Real)
      bind(path, target);
    if (entry.kind == Kind::ReadOnly && !bindReadOnly(path, target))
      return false;
    if (entry.kind == Kind::Overlay &&
        !overlay(path, mirror.placeOf(path), folder / std::to_string(overlays++), target) &&
        (std::ranges::any_of(needed, touches) || !bindReadOnly(path, target)))
      return false;
  }
  return chdir(root.c_str()) == 0 && mount(".", "/", nullptr, MS_MOVE, nullptr) == 0 && chroot(".") == 0;
}

} // namespace looptune
