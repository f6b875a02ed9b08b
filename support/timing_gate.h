#pragma once

#include "support/deadline.h"
#include "support/files.h"

#include <condition_variable>
#include <functional>
#include <mutex>

namespace looptune {

/// The phase under which an answer gives its time in the queue and at the gate.
constexpr const char *waitPhase = "wait for other jobs";

/// Thrown through a job's work when the job is cancelled.
struct Cancelled : std::exception {};

/// Keeps all other work of looptune's away from whatever is being timed. Between processes it is a lock on a
/// file. Within the daemon it also holds back the work that does not queue. Thread-safe.
class TimingGate {
public:
  using Work = std::function<void()>;

  /// Returns once no other process of this user's home is timing, with a pass that keeps them out for as long
  /// as it lives. Calls `beforeWaiting` if it must wait. Throws Cancelled.
  [[nodiscard]] static Descriptor enter(const Work &beforeWaiting, const std::function<bool()> &cancelled);
  /// Enters for a command, which cannot be cancelled and tells its user if it must wait.
  [[nodiscard]] static Descriptor enter();

  /// Runs a race, after a short wait for other work to end. Returns the share of the race that other work
  /// still overlapped.
  double time(const Work &race);
  /// Runs work that reads a kernel. It waits for no race, since a look-up needs it. Throws Cancelled.
  void read(const std::function<bool()> &cancelled, const Work &work);
  /// Runs work that compiles, once no race is under way. Throws Cancelled.
  void compile(const std::function<bool()> &cancelled, const Work &work);

private:
  void aside(unsigned &count, const std::function<bool()> &mayStart, const std::function<bool()> &cancelled,
             const Work &work);
  [[nodiscard]] double busySeconds() const;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool timing_ = false;
  bool outlasted_ = false;
  unsigned reading_ = 0;
  unsigned compiling_ = 0;
  Stopwatch busy_;
  double busyBefore_ = 0;
};

} // namespace looptune
