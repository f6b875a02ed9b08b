#include "client/program/view/redirection.h"

#include "client/program/view/mounts.h"
#include "support/paths.h"

#include <absl/strings/str_cat.h>
#include <climits>

#include <algorithm>
#include <cstring>
#include <fcntl.h>
#include <memory>
#include <seccomp.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

namespace looptune {
namespace {

enum PathTraits : std::uint8_t {
  /// The argument before it is the descriptor of the folder that it is relative to.
  At = 1,
  /// The call may act on what a symbolic link points to.
  Follows = 2
};

struct PathArgument {
  long call;
  unsigned index;
  unsigned traits;
};

/// The C library of Debian 12 has no name for it.
constexpr long fchmodat2 = 452;

constexpr auto pathArguments = std::to_array<PathArgument>({{SYS_open, 0, Follows},
                                                            {SYS_openat, 1, At | Follows},
                                                            {SYS_openat2, 1, At | Follows},
                                                            {SYS_creat, 0, Follows},
                                                            {SYS_truncate, 0, Follows},
                                                            {SYS_chdir, 0, Follows},
                                                            {SYS_execve, 0, Follows},
                                                            {SYS_execveat, 1, At | Follows},
                                                            {SYS_stat, 0, Follows},
                                                            {SYS_lstat, 0, 0},
                                                            {SYS_newfstatat, 1, At | Follows},
                                                            {SYS_statx, 1, At | Follows},
                                                            {SYS_access, 0, Follows},
                                                            {SYS_faccessat, 1, At | Follows},
                                                            {SYS_faccessat2, 1, At | Follows},
                                                            {SYS_readlink, 0, 0},
                                                            {SYS_readlinkat, 1, At},
                                                            {SYS_statfs, 0, Follows},
                                                            {SYS_mkdir, 0, 0},
                                                            {SYS_mkdirat, 1, At},
                                                            {SYS_rmdir, 0, 0},
                                                            {SYS_mknod, 0, 0},
                                                            {SYS_mknodat, 1, At},
                                                            {SYS_unlink, 0, 0},
                                                            {SYS_unlinkat, 1, At},
                                                            {SYS_symlink, 1, 0},
                                                            {SYS_symlinkat, 2, At},
                                                            {SYS_rename, 0, 0},
                                                            {SYS_rename, 1, 0},
                                                            {SYS_renameat, 1, At},
                                                            {SYS_renameat, 3, At},
                                                            {SYS_renameat2, 1, At},
                                                            {SYS_renameat2, 3, At},
                                                            {SYS_link, 0, 0},
                                                            {SYS_link, 1, 0},
                                                            {SYS_linkat, 1, At},
                                                            {SYS_linkat, 3, At},
                                                            {SYS_chmod, 0, Follows},
                                                            {SYS_fchmodat, 1, At | Follows},
                                                            {fchmodat2, 1, At | Follows},
                                                            {SYS_chown, 0, Follows},
                                                            {SYS_lchown, 0, 0},
                                                            {SYS_fchownat, 1, At | Follows},
                                                            {SYS_utime, 0, Follows},
                                                            {SYS_utimes, 0, Follows},
                                                            {SYS_futimesat, 1, At | Follows},
                                                            {SYS_utimensat, 1, At | Follows},
                                                            {SYS_setxattr, 0, Follows},
                                                            {SYS_lsetxattr, 0, 0},
                                                            {SYS_removexattr, 0, Follows},
                                                            {SYS_lremovexattr, 0, 0},
                                                            {SYS_getxattr, 0, Follows},
                                                            {SYS_lgetxattr, 0, 0},
                                                            {SYS_listxattr, 0, Follows},
                                                            {SYS_llistxattr, 0, 0},
                                                            {SYS_inotify_add_watch, 1, Follows}});

/// Empty if the address holds no string.
std::string readString(pid_t thread, std::uint64_t address) {
  std::string text;
  // Aligned words never reach into a page that the string does not touch.
  const std::size_t skipped = address % sizeof(long);
  for (errno = 0; text.find('\0', skipped) == std::string::npos;) {
    const long word = ptrace(PTRACE_PEEKDATA, thread, address - skipped + text.size(), 0);
    if (errno != 0 || text.size() > PATH_MAX)
      return "";
    text.append(reinterpret_cast<const char *>(&word), sizeof word);
  }
  return text.c_str() + skipped;
}

/// Writes the text below `top`, and moves that to its start.
bool pushString(pid_t thread, std::string text, std::uint64_t &top) {
  text.resize((text.size() / sizeof(long) + 1) * sizeof(long));
  top -= text.size();
  for (std::size_t at = 0; at < text.size(); at += sizeof(long)) {
    long word = 0;
    std::memcpy(&word, &text[at], sizeof word);
    if (ptrace(PTRACE_POKEDATA, thread, top + at, word) != 0)
      return false;
  }
  return true;
}

/// The copy that the call must use in place of what it names, if any.
std::optional<fs::path> copyFor(pid_t thread, host::SystemCall call, const PathArgument &argument,
                                const Redirection &redirection) {
  fs::path path = readString(thread, call.argument(argument.index));
  if (path.empty() || isSystemFile(path))
    return std::nullopt;
  std::error_code ignored;
  if (path.is_relative()) {
    const int folder =
        (argument.traits & At) != 0 ? static_cast<int>(call.argument(argument.index - 1)) : AT_FDCWD;
    path = fs::read_symlink(folder == AT_FDCWD ? absl::StrCat("/proc/", thread, "/cwd")
                                               : absl::StrCat("/proc/", thread, "/fd/", folder),
                            ignored) /
           path;
  }
  const bool namesFolder = !path.has_filename() || path.filename() == "." || path.filename() == "..";
  if (namesFolder) {
    const std::optional<fs::path> copy = redirection.copyOf(resolved(path));
    return copy ? std::optional(*copy / "") : copy;
  }
  path = resolved(path.parent_path()) / path.filename();
  if (const std::optional<fs::path> copy = redirection.copyOf(path))
    return copy;
  return (argument.traits & Follows) != 0 && fs::is_symlink(path, ignored)
             ? redirection.copyOf(resolved(path))
             : std::nullopt;
}

} // namespace

std::optional<fs::path> Redirection::copyOf(const fs::path &path) const {
  const auto holds = [&](const fs::path &folder) { return isWithin(path, folder); };
  if (holds(root) || std::ranges::any_of(shared, holds) || std::ranges::none_of(guarded, holds))
    return std::nullopt;
  return root.native() + path.native();
}

bool canStopAtPaths() {
  std::uint32_t action = SCMP_ACT_TRACE(0);
  return syscall(SYS_seccomp, SECCOMP_GET_ACTION_AVAIL, 0, &action) == 0;
}

bool stopAtPaths() {
  const std::unique_ptr<void, void (*)(void *)> filter(seccomp_init(SCMP_ACT_ALLOW), seccomp_release);
  seccomp_attr_set(filter.get(), SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW);
  // Older kernels would turn off speculative store bypass, which slows loops.
  seccomp_attr_set(filter.get(), SCMP_FLTATR_CTL_SSB, 1);
  for (const PathArgument &each : pathArguments)
    seccomp_rule_add(filter.get(), SCMP_ACT_TRACE(0), static_cast<int>(each.call), 0);
  errno = -seccomp_load(filter.get());
  return errno == 0;
}

void RedirectedCall::enter(const Redirection &redirection) {
  // A function may keep data this far below the stack pointer.
  constexpr std::uint64_t redZone = 128;
  host::SystemCall call{};
  if (ptrace(PTRACE_GETREGS, thread_, 0, &call) != 0)
    return;
  host::SystemCall changed = call;
  std::uint64_t top = call.stackPointer() - redZone;
  for (const PathArgument &each : pathArguments) {
    const std::optional<fs::path> copy = each.call == static_cast<long>(call.number())
                                             ? copyFor(thread_, call, each, redirection)
                                             : std::nullopt;
    if (!copy)
      continue;
    original_ = call;
    // The call must fail rather than reach the real file.
    if (!pushString(thread_, *copy, top)) {
      changed.number() = -1;
      changed.result() = -EFAULT;
    }
    changed.argument(each.index) = top;
  }
  if (original_)
    ptrace(PTRACE_SETREGS, thread_, 0, &changed);
}

void RedirectedCall::leave() {
  host::SystemCall now{};
  if (original_ && ptrace(PTRACE_GETREGS, thread_, 0, &now) == 0) {
    original_->result() = now.result();
    ptrace(PTRACE_SETREGS, thread_, 0, &*original_);
  }
  original_.reset();
}

} // namespace looptune
