// A scratch copy lies at another path than the project, but a program may have the project's path built in,
// or read it from a file. So a seccomp filter stops it at each system call that takes a path, and its tracer
// gives the call the copy's path instead.
#pragma once

#include "support/files.h"
#include "support/target/target.h"

#include <optional>
#include <set>

namespace looptune {

struct Redirection {
  /// The mirror's root.
  fs::path root;
  /// What has a copy, with all that is below it, apart from the `shared` folders.
  std::set<fs::path> guarded;
  std::set<fs::path> shared;

  /// The copy of a path that has no symbolic links, if it has one.
  [[nodiscard]] std::optional<fs::path> copyOf(const fs::path &path) const;
};

/// Makes this process and its descendants stop for their tracer at each call that takes a path. Without a
/// tracer, those calls fail.
bool stopAtPaths();
bool canStopAtPaths();

/// The call of one traced thread.
class RedirectedCall {
public:
  explicit RedirectedCall(pid_t thread) : thread_(thread) {}

  /// Must be called when the filter has stopped the thread.
  void enter(const Redirection &redirection);
  /// If true, the thread must be resumed with PTRACE_SYSCALL, and `leave` called when it stops in the call.
  [[nodiscard]] bool isUnderWay() const { return original_.has_value(); }
  /// Gives the thread its own arguments back, since a system call must preserve their registers.
  void leave();

private:
  pid_t thread_;
  std::optional<host::SystemCall> original_;
};

} // namespace looptune
