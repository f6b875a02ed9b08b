#include "daemon/service/quiet.h"

#include "daemon/service/refusal.h"

#include <absl/cleanup/cleanup.h>

namespace looptune {

using namespace std::chrono_literals;

double Quiet::busySeconds() const {
  return busyBefore_ + (reading_ + compiling_ > 0 ? busy_.seconds() : 0);
}

double Quiet::time(const Work &race) {
  std::unique_lock lock(mutex_);
  timing_ = true;
  // Work that has outlasted one wait would outlast the next, and use up the job's budget.
  outlasted_ = !changed_.wait_for(lock, outlasted_ ? 0ms : 500ms, [&] { return reading_ + compiling_ == 0; });
  const double before = busySeconds();
  const Stopwatch watch;
  lock.unlock();
  const absl::Cleanup end = [&] {
    const std::scoped_lock again(mutex_);
    timing_ = false;
    changed_.notify_all();
  };
  race();
  const std::scoped_lock again(mutex_);
  return (busySeconds() - before) / watch.seconds();
}

void Quiet::aside(unsigned &count, const std::function<bool()> &mayStart,
                  const std::function<bool()> &cancelled, const Work &work) {
  std::unique_lock lock(mutex_);
  while (!changed_.wait_for(lock, 50ms, mayStart))
    if (cancelled())
      throw Cancelled();
  if (reading_ + compiling_ == 0)
    busy_ = {};
  ++count;
  lock.unlock();
  const absl::Cleanup end = [&] {
    const std::scoped_lock again(mutex_);
    if (reading_ + compiling_ == 1)
      busyBefore_ = busySeconds();
    --count;
    changed_.notify_all();
  };
  work();
}

void Quiet::read(const std::function<bool()> &cancelled, const Work &work) {
  constexpr unsigned mostAtOnce = 4;
  aside(reading_, [&] { return reading_ < mostAtOnce; }, cancelled, work);
}

void Quiet::compile(const std::function<bool()> &cancelled, const Work &work) {
  constexpr unsigned mostAtOnce = 2;
  aside(compiling_, [&] { return !timing_ && compiling_ < mostAtOnce; }, cancelled, work);
}

} // namespace looptune
