#pragma once

#include "proto/deadline.h"

#include <condition_variable>
#include <functional>
#include <mutex>

namespace looptune {

/// Keeps the work that does not queue away from the job that is timing. Thread-safe.
class Quiet {
public:
  using Work = std::function<void()>;

  /// Lets work that is under way end first, within reason. Returns the share of the race that other work
  /// overlapped.
  double time(const Work &race);
  /// A look-up needs its kernel read, so this waits for no race. Throws Cancelled.
  void read(const std::function<bool()> &cancelled, const Work &work);
  /// Waits for a race to end. Throws Cancelled.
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
