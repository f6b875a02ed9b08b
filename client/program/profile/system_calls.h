// Stopping a thread acts on its system call as a signal would, and so does a signal that an untraced process
// would never see. Most calls start again by themselves. The rest fail with EINTR, or transfer only a part,
// and are put right here. All of this is for a thread that is stopped under ptrace.
#pragma once

#include "support/deadline.h"
#include "support/target/target.h"

#include <cstdint>
#include <optional>
#include <sys/types.h>

namespace looptune {

class InterruptedCall {
public:
  explicit InterruptedCall(pid_t thread) : thread_(thread) {}

  /// Undoes the effect on the current call of a stop that the untraced program would not have had.
  void repair(bool bySignal);
  /// Whether the thread is doing the rest of a transfer, and must be resumed with PTRACE_SYSCALL.
  [[nodiscard]] bool isFinishing() const { return finishing_; }
  /// Must be called at each system-call stop while isFinishing() is true.
  void proceed();
  /// Lets the call return what it has done so far, as it does when a handler runs.
  void giveUp();

private:
  /// Makes the thread call for the next part. False if nothing is left, or asking for more would be wrong.
  bool startNextPart();

  pid_t thread_;
  /// The registers with which the call returned. The result counts the bytes transferred so far.
  host::SystemCall call_{};
  /// The time since the call was first restarted.
  std::optional<Stopwatch> waiting_;
  bool finishing_ = false;
  bool entered_ = false;
};

/// Whether the process has a handler for the signal.
bool handles(pid_t thread, int signal);
pid_t processOf(pid_t thread);

} // namespace looptune
