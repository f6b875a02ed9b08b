#include "support/files.h"

#include "support/command_error.h"

#include <absl/cleanup/cleanup.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

namespace looptune {
namespace {

[[noreturn]] void failOn(const char *action, const fs::path &path) {
  const int error = errno;
  throw CommandError(std::string("cannot ") + action + " " + shortPath(path) + ": " + std::strerror(error));
}

bool writeAll(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0)
      return false;
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

} // namespace

Descriptor openFile(const fs::path &path, int flags) {
  Descriptor file(open(path.c_str(), flags | O_CLOEXEC, DEFFILEMODE));
  if (file.get() < 0)
    failOn((flags & O_ACCMODE) == O_RDONLY ? "read" : "write", path);
  return file;
}

Descriptor makeMemoryFile(std::string_view contents) {
  Descriptor file(memfd_create("looptune", MFD_CLOEXEC));
  if (file.get() < 0 || !writeAll(file.get(), contents) || lseek(file.get(), 0, SEEK_SET) != 0)
    failOn("make", "a file in memory");
  return file;
}

bool isRegularFile(const fs::path &path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool isSameFile(const fs::path &one, const fs::path &other) {
  std::error_code ignored;
  return fs::equivalent(one, other, ignored);
}

bool isLocal(const fs::path &path) {
  // The kernel's header lacks the last two: ZFS and bcachefs.
  constexpr std::array<std::uint32_t, 10> local{
      EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC,    F2FS_SUPER_MAGIC, TMPFS_MAGIC,
      RAMFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, ECRYPTFS_SUPER_MAGIC, 0x2FC12FC1,       0xCA451A4E};
  struct statfs system{};
  if (statfs(path.c_str(), &system) != 0)
    return !path.has_relative_path() || isLocal(path.parent_path());
  return std::ranges::count(local, static_cast<std::uint32_t>(system.f_type)) > 0;
}

std::string readFile(const Descriptor &file) {
  return readFile("/proc/self/fd/" + std::to_string(file.get()));
}

std::string readFile(const fs::path &path) {
  const Descriptor file = openFile(path, O_RDONLY);
  std::string bytes;
  std::array<char, std::size_t{1} << 16> chunk{};
  for (ssize_t got = 0; (got = read(file.get(), chunk.data(), chunk.size())) != 0;) {
    if (got < 0)
      failOn("read", path);
    bytes.append(chunk.data(), static_cast<std::size_t>(got));
  }
  return bytes;
}

void writeFile(const fs::path &path, std::string_view bytes) {
  if (!writeAll(openFile(path, O_WRONLY | O_CREAT | O_TRUNC).get(), bytes))
    failOn("write", path);
}

void writeAtomically(const fs::path &path, std::string_view bytes) {
  const fs::path temporary = path.string() + "." + std::to_string(getpid());
  const absl::Cleanup tidying = [&] { unlink(temporary.c_str()); };
  writeFile(temporary, bytes);
  if (rename(temporary.c_str(), path.c_str()) != 0)
    failOn("replace", path);
}

void writeOutput(const fs::path &path, std::string_view bytes) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored) && fs::hard_link_count(path, ignored) == 1 &&
      access(fs::canonical(path).parent_path().c_str(), W_OK) == 0 && !path.native().starts_with("/dev/")) {
    replaceFile(path, readFile(path), bytes);
    return;
  }
  const bool isNew = !fs::exists(fs::symlink_status(path, ignored));
  absl::Cleanup undo = [&] { isNew ? void(unlink(path.c_str())) : void(); };
  writeFile(path, bytes);
  std::move(undo).Cancel();
}

std::string nameFor(std::string_view text) {
  return std::to_string(std::hash<std::string_view>()(text));
}

void replaceFile(const fs::path &path, const std::string &before, std::string_view after) {
  const fs::path real = fs::canonical(path);
  struct stat old{};
  if (stat(real.c_str(), &old) != 0 || access(real.c_str(), W_OK) != 0)
    failOn("write", path);
  if (old.st_nlink > 1)
    throw CommandError(shortPath(path) + " has other hard links, which replacing it would break; use --diff");

  std::string temporary = real.parent_path() / ".looptune-XXXXXX";
  const Descriptor file(mkostemp(temporary.data(), O_CLOEXEC));
  if (file.get() < 0)
    failOn("write beside", path);
  const absl::Cleanup tidying = [&] { unlink(temporary.c_str()); };
  // Only root may give a file away; others may at least keep its group.
  if (fchown(file.get(), old.st_uid, old.st_gid) != 0)
    std::ignore = fchown(file.get(), static_cast<uid_t>(-1), old.st_gid);
  if (!writeAll(file.get(), after) || fchmod(file.get(), old.st_mode & ALLPERMS) != 0 ||
      fsync(file.get()) != 0)
    failOn("write", path);
  if (readFile(real) != before)
    throw CommandError(shortPath(path) + " changed while it was being tuned");
  if (rename(temporary.c_str(), real.c_str()) != 0)
    failOn("replace", path);
}

std::string shortPath(const fs::path &path) {
  std::error_code ignored;
  const fs::path relative = path.lexically_normal().lexically_relative(fs::current_path(ignored));
  return relative.empty() || *relative.begin() == ".." ? path.lexically_normal().string() : relative.string();
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "looptune-XXXXXX";
  if (!mkdtemp(name.data()))
    failOn("create", name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

} // namespace looptune
